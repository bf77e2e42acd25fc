#include "bindings/c/status.hpp"
#include "ferry/ferry.h"
#include "ferry/loop.hpp"

int ferry_for_each(size_t n, void (*body)(size_t i, void* context), void* context) {
  return ferry::bindings::status_of([&] {
    if (body == nullptr) throw ferry::Error(ferry::Cause::usage, "ferry_for_each was given no function");
    // On x86-64 a function ignores an argument that it does not declare.
    ferry::detail::launch({n, reinterpret_cast<ferry::detail::Body>(reinterpret_cast<void*>(body)), context},
                          {});
  });
}
