#include "runtime/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "abi/compiler.hpp"
#include "ferry/error.hpp"
#include "runtime/archive.hpp"
#include "runtime/toolchain.hpp"

namespace ferry::runtime {
namespace {

/// Loaded code calls back into this library, which its host may have opened privately.
void make_own_symbols_global() {
  [[maybe_unused]] static const void* self = dlopen("libferry.so.0", RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
}

}  // namespace

Library::Library(std::string_view bytes) : file_(memfd_create("ferry", MFD_CLOEXEC)) {
  make_own_symbols_global();
  const bool written = file_ >= 0 && write_file(path(), bytes);
  if (written) handle_ = dlopen(path().c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle_ != nullptr) return;
  const std::string reason = written ? dlerror() : std::strerror(errno);
  close(file_);
  throw Error(Cause::environment, "cannot load compiled code: " + reason);
}

Library::~Library() {
  dlclose(handle_);
  // The dynamic linker knows a library by its path. While it keeps this one, as it does for a thread_local
  // with a destructor, the path must not come to mean another.
  if (void* kept = dlopen(path().c_str(), RTLD_LAZY | RTLD_NOLOAD)) {
    dlclose(kept);
  } else {
    close(file_);
  }
}

std::string Library::path() const { return fmt::format("/proc/self/fd/{}", file_); }

void* Library::symbol(const std::string& name) const { return dlsym(handle_, name.c_str()); }

std::string build_library(std::string_view bitcode, Linker& linker) {
  std::string object;
  auto* compiler = static_cast<abi::Compiler*>(open_plugin("compiler"));
  run_compilation([&] { object = compiler->compile_unit(bitcode); });
  return linker.link(object);
}

std::unique_ptr<Library> load_bitcode(std::string_view bitcode) {
  const abi::Hash key = cache_key(std::string("bitcode"), hash_bytes(bitcode));
  std::optional<std::string> library = read_cache(key);
  if (!library) {
    Linker linker;
    write_cache(key, library.emplace(build_library(bitcode, linker)));
  }
  return std::make_unique<Library>(*library);
}

}  // namespace ferry::runtime
