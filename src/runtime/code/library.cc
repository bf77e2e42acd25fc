#include "runtime/code/library.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <cstring>

#include "base/process/memory_file.hpp"
#include "base/threads/entry.hpp"
#include "ferry/error.hpp"
#include "interface/compiler.hpp"
#include "runtime/code/archive.hpp"
#include "runtime/code/toolchain.hpp"

namespace ferry::runtime {
namespace {

/// Loaded code calls back into this library, which its host may have opened privately.
void make_own_symbols_global() {
  [[maybe_unused]] static const void* self = dlopen("libferry.so.0", RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
}

/// A path to a memory file, for as long as this lasts.
///
/// The dynamic linker knows a library by its path, so no two are spelt alike. A debugger opens that path in
/// its own process, so it names this one. One that attaches later finds nothing there, whatever the program
/// has opened since, because the path also needs a descriptor of the folder.
class PassingPath {
 public:
  explicit PassingPath(const MemoryFile& file)
      : folder_(open("/proc/thread-self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC)) {
    if (folder_ < 0)
      throw Error(Cause::environment, fmt::format("cannot open /proc/thread-self: {}", std::strerror(errno)));
    std::error_code ignored;
    text = fmt::format("/proc/{}/fd/{}/",
                       std::filesystem::read_symlink("/proc/thread-self", ignored).string(), folder_);
    static constinit std::atomic<std::uint64_t> paths_made = 0;
    for (std::uint64_t bits = ++paths_made; bits != 0; bits /= 2) text += bits % 2 == 1 ? "./" : "/";
    text += std::to_string(file.descriptor());
  }
  PassingPath(const PassingPath&) = delete;
  PassingPath& operator=(const PassingPath&) = delete;
  ~PassingPath() { close(folder_); }

  std::string text;

 private:
  int folder_;
};

}  // namespace

Library::Library(std::string_view bytes) {
  const InsideRuntime inside;
  make_own_symbols_global();
  const MemoryFile file(bytes);
  const PassingPath path(file);
  handle_ = dlopen(path.text.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle_ == nullptr)
    throw Error(Cause::environment, fmt::format("cannot load compiled code: {}", dlerror()));
}

Library::~Library() {
  const InsideRuntime inside;
  dlclose(handle_);
}

void* Library::symbol(const std::string& name) const { return dlsym(handle_, name.c_str()); }

std::string build_library(std::string_view bitcode, Linker& linker) {
  std::string object;
  auto* compiler = static_cast<abi::Compiler*>(open_plugin("compiler"));
  run_compilation([&] { object = compiler->compile_unit(bitcode); });
  return linker.link(object);
}

std::unique_ptr<Library> load_bitcode(std::string_view bitcode) {
  const InsideRuntime inside;
  const abi::Hash key = cache_key(std::string("bitcode"), hash_bytes(bitcode));
  std::optional<std::string> library = read_cache(key);
  if (!library) {
    Linker linker;
    write_cache(key, library.emplace(build_library(bitcode, linker)));
  }
  return std::make_unique<Library>(*library);
}

}  // namespace ferry::runtime
