#include "runtime/memory/wrapped.hpp"

#include <dlfcn.h>

#include <cerrno>
#include <span>
#include <string_view>

#include "base/process/loaded_objects.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names
extern "C" [[gnu::visibility("hidden")]] ferry::runtime::WrappedName __start_ferry_wrapped[],
    __stop_ferry_wrapped[];
using OldStat = long(int version, long, long, long, long);
OldStat old_stat asm("__xstat"), old_lstat asm("__lxstat"), old_fstat asm("__fxstat"),
    old_fstatat asm("__fxstatat");
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace ferry::runtime {
namespace {

std::span<WrappedName> all_wrapped() { return {__start_ferry_wrapped, __stop_ferry_wrapped}; }

/// A later search could come in a signal handler, or wait for the dynamic linker's lock.
[[gnu::constructor(101)]] void find_all() {
  for (WrappedName& wrapped : all_wrapped()) wrapped.find_next();
}

template <OldStat Call>
long with_version(long a, long b, long c, long d) {
  return Call(1, a, b, c, d);
}

long unsupported(long /*a*/, long /*b*/, long /*c*/, long /*d*/) { return errno = ENOSYS, -1; }

/// For a wrapper that is newer than the C library. Before glibc 2.33, `stat` and its kin were macros or
/// static.
decltype(&unsupported) substitute_for(std::string_view name) {
  if (name.ends_with("64")) name.remove_suffix(2);
  if (name == "stat") return with_version<old_stat>;
  if (name == "lstat") return with_version<old_lstat>;
  if (name == "fstat") return with_version<old_fstat>;
  return name == "fstatat" ? with_version<old_fstatat> : unsupported;
}

bool is_ferrys(const void* function) {
  return object_at(reinterpret_cast<abi::Address>(function)) ==
         object_at(reinterpret_cast<abi::Address>(find_all));
}

}  // namespace

void* WrappedName::find_next() {
  static constinit std::atomic<WrappedName*> sought = nullptr;
  if (sought.exchange(this) == this) return nullptr;
  void* found = dlsym(RTLD_NEXT, name);
  // A library that is searched after the C library has none behind it.
  if (found == nullptr) {
    found = dlsym(RTLD_DEFAULT, name);
    if (found == nullptr || is_ferrys(found)) found = reinterpret_cast<void*>(substitute_for(name));
    dlerror();  // or the program would find the failure there
  }
  next = found;
  sought = nullptr;
  return next;
}

const char* find_bypassed_wrapper() {
  for (const WrappedName& wrapped : all_wrapped()) {
    if (!is_ferrys(dlsym(RTLD_DEFAULT, wrapped.name))) return wrapped.name;
  }
  return nullptr;
}

}  // namespace ferry::runtime
