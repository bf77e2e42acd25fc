// `ferry cc` and `ferry c++`.
#pragma once

#include <span>

namespace ferry::cli {

/// Becomes Clang, with ferry's headers, its library, and the pass that embeds each file's IR.
[[noreturn]] void run_compiler(bool cxx, std::span<char* const> arguments);

}  // namespace ferry::cli
