#pragma once

#include <cstdint>

namespace ferry::abi {

/// What the support library remembers for one item.
struct LibraryState {
  void* handling;       // the exception of the innermost running handler
  char* untokenised;    // where strtok goes on
  void* once_callable;  // these two stand for std::call_once's thread_local variables
  void (*once_call)();
  int uncaught_exceptions;
  int error_number;
  int gamma_sign;
};

/// What a device thread knows of itself. On a GPU it lives in shared memory, so keep it small.
/// It is zeroed before each item.
struct ThreadState {
  std::uint64_t item;
  std::uint64_t stack_floor;  // a recursive function stops below this address
  void* thrown;               // an exception on its way to a handler
  LibraryState* library;      // in the item's frame, if it needs one
};

}  // namespace ferry::abi
