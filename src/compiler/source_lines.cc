#include "compiler/source_lines.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Instruction.h>

namespace ferry::compiler {

bool is_users_code(const llvm::DILocation& location) {
  const llvm::StringRef file = location.getFilename();
  return location.getLine() != 0 && !file.starts_with("/usr/include/") && !file.contains("/include/c++/") &&
         !file.starts_with("/usr/lib/gcc/") && !file.contains("/lib/clang/") &&
         !file.contains("include/ferry/");
}

std::string describe(const llvm::DILocation& location) {
  return location.getFilename().str() + ":" + std::to_string(location.getLine());
}

std::string source_line(const llvm::Instruction& instruction) {
  const llvm::DILocation* innermost = instruction.getDebugLoc().get();
  for (const llvm::DILocation* frame = innermost; frame != nullptr; frame = frame->getInlinedAt()) {
    if (is_users_code(*frame)) return describe(*frame);
  }
  return innermost != nullptr && innermost->getLine() != 0 ? describe(*innermost) : "";
}

}  // namespace ferry::compiler
