// The parts of ferry that need LLVM. Nothing here is touched while the cache has what a run needs.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace ferry::runtime {

/// The folder that holds libferry.so. Its plugins are in `ferry` below it, and its headers in ../include.
std::filesystem::path library_folder();
std::filesystem::path plugin_path(std::string_view name);
/// The version, and the size and date of each plugin.
std::string toolchain_identity();

/// The Clang that ferry was built with or, if that has moved, clang-22 on the PATH.
std::filesystem::path find_clang();

/// What Clang needs to find ferry's headers, and to keep quiet about the system's.
std::vector<std::string> own_compiler_flags();

/// Opens lib/ferry/libferry-NAME.so and returns what its `ferry_plugin` does.
void* open_plugin(std::string_view name);

/// Runs the work on a large stack, with no other compilation going on.
void run_compilation(const std::function<void()>& work);

/// Whether the calling thread is inside `run_compilation`. A crash there is not the fault of the user's code.
bool thread_is_compiling();

}  // namespace ferry::runtime
