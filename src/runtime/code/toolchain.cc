#include "runtime/code/toolchain.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <gnu/libc-version.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <sstream>

#include "base/float_environment.hpp"
#include "base/needs_cpu.hpp"
#include "base/threads/entry.hpp"
#include "base/threads/large_stack.hpp"
#include "ferry/error.hpp"
#include "runtime/code/stubs.hpp"

namespace ferry::runtime {
namespace {

namespace fs = std::filesystem;

thread_local bool compiling = false;
std::mutex one_at_a_time;
bool llvm_has_gone = false;

/// LLVM's static objects are destroyed at exit, before any older object whose destructor may still call a
/// loaded function or start a loop. Handlers run latest first, so this must follow whatever may make one.
void watch_for_exit() {
  std::atexit([] {
    if (!can_enter_runtime()) return;
    const InsideRuntime inside;
    Stubs::resolve_all();
    std::unique_lock lock(one_at_a_time, std::defer_lock);
    if (!compiling) lock.lock();  // another thread may be using LLVM
    llvm_has_gone = true;
  });
}

/// A wheel brings Clang, but not what Clang takes from GCC. Red Hat's newer toolsets are under /opt/rh.
void require_system_tools() {
  const auto exists = [](const char* path) { return access(path, F_OK) == 0; };
  if (exists("/opt/rh") || (exists("/usr/include/c++") && exists("/usr/bin/ld"))) return;
  throw NeedsCpu(Cause::environment,
                 "compiling needs the system's C++ headers and linker; install g++, as with "
                 "'apt install g++' or 'dnf install gcc-c++'");
}

void* load_plugin(std::string_view name) {
  // A host's own LLVM or Lua must not answer the plugin's calls. The same flag would also hide a host's own
  // allocator, so it is kept for hosts that need it.
  void* host = dlopen(nullptr, RTLD_LAZY);
  const auto host_has = [&](const char* symbol) { return dlsym(host, symbol) != nullptr; };
  const bool clashes = host_has("LLVMContextCreate") || host_has("_ZN4llvm11LLVMContextC1Ev") ||
                       (name == "lua" && host_has("lua_newstate"));
  void* plugin = dlopen(plugin_path(name).c_str(), RTLD_LAZY | RTLD_LOCAL | (clashes ? RTLD_DEEPBIND : 0));
  void* entry = plugin != nullptr ? dlsym(plugin, "ferry_plugin") : nullptr;
  if (entry == nullptr) {
    throw NeedsCpu(Cause::environment,
                   fmt::format("this needs code that was not compiled ahead of time, and ferry's compiler "
                               "cannot be loaded: {}",
                               dlerror()));
  }
  watch_for_exit();
  return reinterpret_cast<void* (*)()>(entry)();
}

}  // namespace

fs::path library_folder() {
  // Found once, because the loader's name for the library may be relative to a folder that the program
  // leaves.
  static const fs::path& folder = *new fs::path([] {
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(&library_folder), &library);
    return fs::weakly_canonical(library.dli_fname).parent_path();
  }());
  return folder;
}

[[maybe_unused]] static const bool found_at_start = !library_folder().empty();

fs::path plugin_path(std::string_view name) {
  return library_folder() / fmt::format("ferry/libferry-{}.so", name);
}

std::string toolchain_identity() {
  // Nodes that share a cache may differ in what their C libraries have.
  std::string identity = fmt::format("{} glibc {}", FERRY_VERSION, gnu_get_libc_version());
  for (const fs::path& part :
       {library_folder() / "libferry.so.0", plugin_path("compiler"), plugin_path("clang")}) {
    std::error_code absent;
    identity += fmt::format(" {}@{}", fs::file_size(part, absent),
                            fs::last_write_time(part, absent).time_since_epoch().count());
  }
  return identity;
}

fs::path find_clang() {
  // A wheel has its own.
  if (fs::path bundled = library_folder() / "ferry/llvm/bin/clang"; access(bundled.c_str(), X_OK) == 0) {
    require_system_tools();
    return bundled;
  }
  std::vector<fs::path> candidates{FERRY_CLANG};
  const char* search_path = std::getenv("PATH");
  std::istringstream folders(search_path != nullptr ? search_path : "");
  for (std::string folder; std::getline(folders, folder, ':');)
    candidates.push_back(fs::path(folder) / "clang-22");
  for (const fs::path& candidate : candidates) {
    if (access(candidate.c_str(), X_OK) == 0) return fs::canonical(candidate);
  }
  throw NeedsCpu(Cause::environment, "compiling needs Clang 22; install it, or put clang-22 on the PATH");
}

std::vector<std::string> own_compiler_flags() {
  const fs::path headers = library_folder().parent_path() / "include";
  // As a system folder, /usr/include would move ahead of the C++ library's headers, and break them.
  return {(headers == "/usr/include" ? "-idirafter" : "-isystem") + headers.string(),
          "--warning-suppression-mappings=" + (library_folder() / "ferry/quiet-warnings.txt").string()};
}

void* open_plugin(std::string_view name) {
  return enter_runtime([&] { return load_plugin(name); });
}

bool thread_is_compiling() { return compiling; }

void run_compilation(const std::function<void()>& work) {
  if (compiling) return work();
  const InsideRuntime inside;
  const std::scoped_lock lock(one_at_a_time);
  if (llvm_has_gone) {
    throw NeedsCpu(
        Cause::environment,
        "ferry cannot compile any more, because the program is exiting; do this before main returns");
  }
  const std::unique_ptr<bool, void (*)(bool*)> until_done(
      &(compiling = true), [](bool* flag) { *flag = false, watch_for_exit(); });
  const DefaultEnvironment environment;  // LLVM folds constants with the host's arithmetic
  with_passing_stack(256 << 20, work);
}

}  // namespace ferry::runtime
