// How the item comes to reach an instruction, in the user's terms.
#pragma once

#include <string>

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Function.h>

namespace ferry::compiler {

/// A symbol as it is written in source, without its parameters.
std::string readable_name(llvm::StringRef symbol);

/// For code that has no one entry and is not inlined: a way to the instruction, with a new line before each
/// of the user's functions, innermost first.
std::string describe_callers(const llvm::Instruction& instruction);

class CallChains {
 public:
  explicit CallChains(const llvm::Function& item);

  struct Chain {
    std::string line;  // the innermost that is the user's
    std::string
        library;  // the library function that the user's code calls there, if the instruction is inside it
    std::string frames;  // a line of text for each of the user's functions, innermost first
  };

  bool reaches(const llvm::Function& function) const { return callers_.contains(&function); }
  /// The shortest chain, inlined calls included.
  Chain to(const llvm::Instruction& instruction) const;

 private:
  llvm::DenseMap<const llvm::Function*, const llvm::Instruction*> callers_;
};

}  // namespace ferry::compiler
