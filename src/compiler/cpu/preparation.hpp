// The passes that bring a copy of the item into the form that is vectorised. Any may throw StaysScalar.
#pragma once

#include <span>
#include <string>

#include "compiler/cpu/prepare/vector_unit.hpp"
#include "compiler/ir/pass_log.hpp"

namespace llvm {
class Function;
class TargetMachine;
}  // namespace llvm

namespace ferry::compiler::cpu {

struct Preparation {
  llvm::Function& body;  // the copy
  llvm::Function& item;  // the original, which a lane that leaves runs again
  llvm::TargetMachine& machine;
  VectorUnit unit;
  bool has_scratch = false;
  std::string restart_note;
};

extern const std::span<const Pass<Preparation>> preparing_passes;

}  // namespace ferry::compiler::cpu
