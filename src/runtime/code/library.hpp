// A shared library loaded from bytes. Each load has globals of its own.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/code/linker.hpp"

namespace ferry::runtime {

class Library {
 public:
  /// Runs the library's initialisers. An Error gives the dynamic linker's words.
  explicit Library(std::string_view bytes);
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  void* symbol(const std::string& name) const;

 private:
  void* handle_ = nullptr;
};

/// A shared library that holds the module's native code, and that registers the module as a unit when loaded.
std::string build_library(std::string_view bitcode, Linker& linker);

/// Builds the library, or takes it from the cache, and loads it.
std::unique_ptr<Library> load_bitcode(std::string_view bitcode);

}  // namespace ferry::runtime
