#include "compiler/openmp/loop/chunks.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include "compiler/openmp/loop/libomp.hpp"
#include "compiler/openmp/loop/prepare.hpp"

namespace ferry::compiler::openmp {
namespace {

using llvm::Instruction;
using llvm::Value;
using Places = llvm::SmallVector<const Value*>;

/// Finds the objects that instructions write. Null stands for any.
class Writes {
 public:
  explicit Writes(llvm::FunctionAnalysisManager& analyses) : analyses_(analyses) {}

  Places by(Instruction& instruction) {
    Places places;
    const auto add = [&](const Value* pointer) { llvm::getUnderlyingObjects(pointer, places, nullptr, 0); };
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
      add(store->getPointerOperand());
    } else if (auto* fill = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) {
      add(fill->getDest());
    } else if (call == nullptr) {
      // The order of updates shows only in what they return.
      if (instruction.mayWriteToMemory() &&
          !(llvm::isa<llvm::AtomicRMWInst>(instruction) && instruction.use_empty()))
        return {nullptr};
    } else if (!is_arithmetic(*call, analyses_) && !is_team_query(*call) && !call->doesNotReturn()) {
      for (const Value* place : within(call->getCalledFunction())) {
        if (!llvm::isa_and_nonnull<llvm::Argument>(place)) return {nullptr};
        add(call->getArgOperand(llvm::cast<llvm::Argument>(place)->getArgNo()));
      }
    }
    return places;
  }

 private:
  Places within(llvm::Function* function) {
    if (function == nullptr || function->isDeclaration() || function->isInterposable() ||
        !find_constructs(*function).empty())
      return {nullptr};
    if (const auto [known, is_new] = functions_.try_emplace(function, Places{nullptr}); !is_new)
      return known->second;
    promote_variables(*function, analyses_);
    llvm::SetVector<const Value*> places;
    for (Instruction& instruction : llvm::instructions(*function)) places.insert_range(by(instruction));
    places.remove_if([](const Value* place) { return llvm::isa_and_nonnull<llvm::AllocaInst>(place); });
    return functions_[function] = Places(places.begin(), places.end());
  }

  llvm::FunctionAnalysisManager& analyses_;
  llvm::DenseMap<llvm::Function*, Places> functions_;
};

/// Whether both are computed in the same way from the same values.
bool is_alike(const Value* left, const Value* right, int depth = 12) {
  const auto *one = llvm::dyn_cast<Instruction>(left), *other = llvm::dyn_cast<Instruction>(right);
  if (left == right) return true;
  return depth != 0 && one != nullptr && other != nullptr && one->isSameOperationAs(other) &&
         llvm::isa<llvm::LoadInst, llvm::GetElementPtrInst, llvm::CastInst, llvm::BinaryOperator>(one) &&
         llvm::all_of(llvm::zip(one->operand_values(), other->operand_values()), [&](const auto& pair) {
           return is_alike(std::get<0>(pair), std::get<1>(pair), depth - 1);
         });
}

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

bool may_rely_on_chunks(const Plan& plan, llvm::FunctionAnalysisManager& analyses) {
  const auto is_read = [&](const Carried& number) {
    return llvm::any_of(number.phi->users(), [&](const llvm::User* user) {
      return plan.loop.contains(*llvm::cast<Instruction>(user));
    });
  };
  if (llvm::any_of(plan.carried, is_read)) return true;
  const auto is_forgotten = [&](const Value* place) {
    const auto memory = std::ranges::find(plan.memory, place, &Private::root);
    return memory != plan.memory.end() && (memory->kind != Private::scratch || memory->is_declared_inside);
  };
  Writes writes(analyses);
  return !llvm::all_of(plan.loop.instructions(), [&](Instruction* instruction) {
    const Places places = writes.by(*instruction);
    auto* store = llvm::dyn_cast<llvm::StoreInst>(instruction);
    return llvm::all_of(places, is_forgotten) ||
           (store != nullptr && llvm::none_of(places, llvm::IsaPred<llvm::AllocaInst>) &&
            is_iterations_own(*store, plan.loop));
  });
}

}  // namespace ferry::compiler::openmp
