#include "compiler/ir/source_lines.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/InstrTypes.h>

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

std::string first_users_function(const llvm::Function& function) {
  llvm::SetVector<const llvm::Function*> reached;
  reached.insert(&function);
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (const llvm::Instruction& instruction : llvm::instructions(*reached[next])) {
      const llvm::DISubprogram* outermost = nullptr;
      for (const llvm::DILocation* frame = instruction.getDebugLoc().get(); frame != nullptr;
           frame = frame->getInlinedAt()) {
        if (is_users_code(*frame)) outermost = frame->getScope()->getSubprogram();
      }
      if (outermost != nullptr)
        return outermost->getFilename().str() + ":" + std::to_string(outermost->getLine());
      const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call != nullptr && call->getCalledFunction() != nullptr) reached.insert(call->getCalledFunction());
    }
  }
  return "";
}

}  // namespace ferry::compiler
