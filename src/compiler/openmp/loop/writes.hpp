// What code may write, as far as one file shows. Calls into other files are left as questions for the facts.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include <llvm/IR/PassManager.h>

namespace ferry::compiler::openmp {

struct Write {
  const llvm::Value* object;  // null for any
  std::string unless;  // if not empty, it happens only if the facts lack this line, or find a hazard from it

  auto operator<=>(const Write&) const = default;
};

/// Whether both are computed in the same way from the same values.
bool is_alike(const llvm::Value* left, const llvm::Value* right, int depth = 12);

/// The name of the line which says that a function writes nothing through that parameter; or, with none,
/// nothing but its locals and through its parameters.
std::string name_of_restraint(const llvm::Function& function, std::optional<unsigned> parameter);

class Writes {
 public:
  explicit Writes(llvm::FunctionAnalysisManager& analyses) : analyses_(analyses) {}

  std::set<Write> by(llvm::Instruction& instruction);
  /// Each object is null or a parameter.
  const std::set<Write>& within(llvm::Function& function);

 private:
  llvm::FunctionAnalysisManager& analyses_;
  std::map<llvm::Function*, std::set<Write>> functions_;
  int depth_ = 0;
};

}  // namespace ferry::compiler::openmp
