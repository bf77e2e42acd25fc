// Effects that an item cannot have until its launch commits.
#pragma once

#include <cstdint>

namespace ferry::abi {

enum class Deferred : std::uint32_t {
  free,                // the address of a host block
  initialised_static,  // the address of a function-local static's guard
  at_exit,             // the three arguments of __cxa_atexit
  print,               // see runtime/gpu/transaction/print.hpp
  lock,                // a LockRecord
};

/// Precedes each record in the log.
struct DeferredHeader {
  Deferred kind;
  std::uint32_t bytes;  // the next header follows these, rounded up to 8
};

}  // namespace ferry::abi
