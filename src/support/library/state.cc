#include "support/library/state.hpp"

#include "support/primitives.hpp"

extern "C" {

void ferry_begin_library_state(ferry::abi::LibraryState* state) noexcept {
  *state = {};
  ferry_device_thread()->library = state;
}

// The compiler looks for calls of these two, and only then lets them be inlined.
[[gnu::noinline]] ferry::abi::LibraryState* ferry_library_state() noexcept {
  return ferry_device_thread()->library;
}

[[gnu::noinline]] int* __errno_location() noexcept { return &ferry_library_state()->error_number; }
}
