#include "runtime/memory/wrapped.hpp"

#include <dlfcn.h>

#include <span>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names
extern "C" [[gnu::visibility("hidden")]] ferry::runtime::WrappedName __start_ferry_wrapped[],
    __stop_ferry_wrapped[];
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace ferry::runtime {
namespace {

std::span<WrappedName> all_wrapped() { return {__start_ferry_wrapped, __stop_ferry_wrapped}; }

/// A later search could come in a signal handler, or wait for the dynamic linker's lock.
[[gnu::constructor(101)]] void find_all() {
  for (WrappedName& wrapped : all_wrapped()) wrapped.find_next();
}

}  // namespace

void* WrappedName::find_next() {
  static constinit std::atomic<WrappedName*> sought = nullptr;
  if (sought.exchange(this) == this) return nullptr;
  void* found = dlsym(RTLD_NEXT, name);
  // A library that is searched after the C library has none behind it.
  next = found != nullptr ? found : dlsym(RTLD_DEFAULT, name);
  sought = nullptr;
  return next;
}

const char* find_bypassed_wrapper() {
  dl_find_object ferry{};
  _dl_find_object(reinterpret_cast<void*>(find_all), &ferry);
  for (const WrappedName& wrapped : all_wrapped()) {
    const void* in_force = dlsym(RTLD_DEFAULT, wrapped.name);
    if (in_force < ferry.dlfo_map_start || in_force >= ferry.dlfo_map_end) return wrapped.name;
  }
  return nullptr;
}

}  // namespace ferry::runtime
