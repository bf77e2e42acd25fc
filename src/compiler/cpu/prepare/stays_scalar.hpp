// How any stage of the vectoriser gives up.
#pragma once

#include <string>

#include "compiler/ir/source_lines.hpp"

namespace ferry::compiler::cpu {

/// Thrown to build_kernel_loop, which then builds the scalar loop.
struct StaysScalar {
  std::string reason;
  bool packs_fields = false;  // an item fills vectors by itself, so LLVM should not combine items either
};

/// "FILE:LINE: text", or the text alone where the line is unknown.
inline std::string located(const llvm::Instruction& instruction, const std::string& text) {
  const std::string line = source_line(instruction);
  return line.empty() ? text : line + ": " + text;
}

}  // namespace ferry::compiler::cpu
