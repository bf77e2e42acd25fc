// The C library's functions that ferry defines too, so as to hear of their calls (symbol interposition).
#pragma once

#include <atomic>
#include <utility>

namespace ferry::runtime {

struct WrappedName {
  const char* name;
  std::atomic<void*> next = nullptr;  // the definition that ferry's hides

  /// Null only while the search itself allocates.
  void* find_next();
};

template <class Function>
struct Wrapped : WrappedName {
  Function* get() {
    void* known = next.load(std::memory_order_relaxed);
    return reinterpret_cast<Function*>(known != nullptr ? known : find_next());
  }
  template <class... Arguments>
  auto operator()(Arguments... arguments) {
    return get()(arguments...);
  }
};

/// One of them whose calls do not reach ferry, or null. That is so after `dlopen`, under a sanitizer, and
/// with another allocator.
const char* find_bypassed_wrapper();

}  // namespace ferry::runtime

/// Defines `next_NAME`. The linker gathers these into one list.
#define FERRY_WRAPPED_AS(name, ...)                                                                         \
  [[gnu::section("ferry_wrapped"), gnu::used]] constinit ferry::runtime::Wrapped<__VA_ARGS__> next_##name { \
    {                                                                                                       \
      #name                                                                                                 \
    }                                                                                                       \
  }
#define FERRY_WRAPPED(name) FERRY_WRAPPED_AS(name, decltype(::name))
