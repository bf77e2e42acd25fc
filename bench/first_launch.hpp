// What the two first_launch programs share.
#pragma once

#include <dlfcn.h>

#include <cstdlib>

#include "harness.hpp"

namespace bench {

inline void* open_library(const char* name) {
  void* library = dlopen(name, RTLD_LAZY);
  if (library != nullptr) return library;
  std::fprintf(stderr, "%s\n", dlerror());
  std::exit(1);
}

/// The list ends with a null.
inline void open_libraries(char** names) {
  for (; *names != nullptr; ++names) open_library(*names);
}

}  // namespace bench
