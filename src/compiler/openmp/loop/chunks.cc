#include "compiler/openmp/loop/chunks.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include "compiler/openmp/loop/libomp.hpp"
#include "compiler/openmp/loop/writes.hpp"

namespace ferry::compiler::openmp {
namespace {

using llvm::Instruction;
using llvm::Value;

/// As in `out[i] = ...`, where no other iteration reads `out`, and none can tell where its chunk begins.
bool is_iterations_own(llvm::StoreInst& store, const Worksharing& loop) {
  const auto is_linear = [](const Instruction& step) {
    return llvm::isa<llvm::GetElementPtrInst, llvm::SExtInst, llvm::ZExtInst>(step) ||
           llvm::is_contained({Instruction::Add, Instruction::Sub, Instruction::Mul, Instruction::Shl},
                              step.getOpcode());
  };
  Value* place = store.getPointerOperand();
  if (!follows_index(place, loop, is_linear)) return false;
  return llvm::none_of(loop.instructions(), [&](Instruction* other) {
    const bool divides =
        other->isIntDivRem() ||
        llvm::is_contained({Instruction::And, Instruction::LShr, Instruction::AShr}, other->getOpcode());
    if (divides) return follows_index(other->getOperand(0), loop, is_linear);
    return !llvm::isa<llvm::GetElementPtrInst>(other) &&
           llvm::any_of(other->operand_values(), [&](const Value* pointer) {
             return pointer->getType()->isPointerTy() &&
                    is_alike(llvm::getUnderlyingObject(pointer), llvm::getUnderlyingObject(place)) &&
                    (llvm::getLoadStorePointerOperand(other) != pointer || !is_alike(pointer, place));
           });
  });
}

}  // namespace

std::optional<std::set<std::string>> conditions_to_ignore_chunks(const Plan& plan,
                                                                 llvm::FunctionAnalysisManager& analyses) {
  const auto is_read = [&](const Carried& number) {
    return number.kind == Carried::scratch && llvm::any_of(number.phi->users(), [&](const llvm::User* user) {
             return plan.loop.contains(*llvm::cast<Instruction>(user));
           });
  };
  if (llvm::any_of(plan.carried, is_read)) return std::nullopt;
  const auto is_forgotten = [&](const Value* place) {
    const auto memory = std::ranges::find(plan.memory, place, &Private::root);
    return memory != plan.memory.end() && (memory->kind != Private::scratch || memory->is_declared_inside);
  };
  Writes writes(analyses);
  std::set<std::string> conditions;
  for (Instruction* instruction : plan.loop.instructions()) {
    auto* store = llvm::dyn_cast<llvm::StoreInst>(instruction);
    for (const auto& [object, unless] : writes.by(*instruction)) {
      if (is_forgotten(object) || (store != nullptr && !llvm::isa_and_nonnull<llvm::AllocaInst>(object) &&
                                   is_iterations_own(*store, plan.loop)))
        continue;
      if (unless.empty()) return std::nullopt;
      conditions.insert(unless);
    }
  }
  return conditions;
}

}  // namespace ferry::compiler::openmp
