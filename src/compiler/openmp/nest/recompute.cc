#include "compiler/openmp/nest/recompute.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>

namespace ferry::compiler::openmp {
namespace {

using llvm::Instruction;
using llvm::Value;

constexpr std::size_t most_repeated = 200;  // instructions for one element

class Row {
 public:
  Row(Affine& affine, Recomputation& result) : affine_(affine), result_(result) {}

  void recompute(llvm::AllocaInst& array) {
    if (!find_accesses(array)) return;
    filler_ = affine_.loops.getLoopFor(store_->getParent());
    const Counted* filling = filler_ != nullptr ? affine_.counted(filler_) : nullptr;
    if (filling == nullptr || !filling->is_uniform || filling->step != 1 || !filler_->isInnermost() ||
        !affine_.dominators.dominates(store_->getParent(), filler_->getLoopLatch()) ||
        !find_recipe(store_->getValueOperand(), *filling)) {
      return;
    }
    std::vector<std::int64_t> shifts;
    for (llvm::LoadInst* load : loads_) {
      const std::optional<std::int64_t> shift = find_shift(*load, *filling);
      if (!shift) return;
      shifts.push_back(*shift);
    }
    for (const auto [load, shift] : llvm::zip(loads_, shifts)) replace(*load, shift, *filling);
    store_->eraseFromParent();
  }

 private:
  bool find_accesses(llvm::AllocaInst& array) {
    std::vector<Instruction*> pointers{&array};
    for (std::size_t next = 0; next < pointers.size(); ++next) {
      for (llvm::User* user : pointers[next]->users()) {
        auto* use = llvm::cast<Instruction>(user);
        auto* store = llvm::dyn_cast<llvm::StoreInst>(use);
        if (llvm::isa<llvm::GetElementPtrInst>(use)) {
          pointers.push_back(use);
        } else if (auto* load = llvm::dyn_cast<llvm::LoadInst>(use)) {
          loads_.push_back(load);
        } else if (store != nullptr && store_ == nullptr && store->getValueOperand() != pointers[next]) {
          store_ = store;
        } else if (!use->isLifetimeStartOrEnd()) {
          return false;
        }
      }
    }
    return store_ != nullptr;
  }

  /// Lists the instructions of the filling loop that make the value, each after its operands.
  bool find_recipe(Value* value, const Counted& filling) {
    auto* step = llvm::dyn_cast<Instruction>(value);
    if (step == nullptr || step == filling.index || !filler_->contains(step) || recipe_.contains(step))
      return true;
    if (llvm::isa<llvm::PHINode>(step) || llvm::is_contained(loads_, step) ||
        recipe_.size() > most_repeated || !llvm::all_of(step->operand_values(), [&](Value* operand) {
          return find_recipe(operand, filling);
        })) {
      return false;
    }
    return recipe_.insert(step);
  }

  /// In its turn t, the load reads what turn t + shift stored.
  std::optional<std::int64_t> find_shift(llvm::LoadInst& load, const Counted& filling) {
    const llvm::Loop* reader = affine_.loops.getLoopFor(load.getParent());
    const Counted* reading = reader != nullptr ? affine_.counted(reader) : nullptr;
    const std::optional<Polynomial> to = affine_.describe(store_->getPointerOperand());
    const std::optional<Polynomial> from = affine_.describe(load.getPointerOperand());
    if (reading == nullptr || !reading->is_uniform || !to || !from || reading->step != 1 ||
        reading->index->getType() != filling.index->getType() ||
        reader->getParentLoop() != filler_->getParentLoop() ||
        load.getType() != store_->getValueOperand()->getType() ||
        !affine_.dominators.dominates(reader == filler_ ? llvm::cast<Instruction>(store_) : filling.index,
                                      &load)) {
      return std::nullopt;
    }
    const std::optional<std::int64_t> stride = to->factor_of(filling.turn).as_constant();
    const std::optional<std::int64_t> gap =
        (from->without(reading->turn) - to->without(filling.turn)).as_constant();
    const auto size = static_cast<std::int64_t>(load.getDataLayout().getTypeStoreSize(load.getType()));
    if (!stride || !gap || *stride < size || stride != from->factor_of(reading->turn).as_constant() ||
        *gap < 0 || *gap % *stride != 0 || (reader == filler_ && *gap != 0)) {
      return std::nullopt;
    }
    return *gap / *stride;
  }

  void replace(llvm::LoadInst& load, std::int64_t shift, const Counted& filling) {
    const Counted& reading = *affine_.counted(affine_.loops.getLoopFor(load.getParent()));
    result_.not_negative.push_back(filling.distance - reading.distance - Polynomial::constant(shift));
    llvm::IRBuilder<> builder(&load);
    llvm::DenseMap<Value*, Value*> copies;
    const auto copy_of = [&](Value* value) { return copies.contains(value) ? copies[value] : value; };
    if (&reading != &filling) {
      Value* turn = builder.CreateNSWSub(reading.index, reading.start);
      turn = builder.CreateNSWAdd(turn, llvm::ConstantInt::get(turn->getType(), shift));
      copies[filling.index] = builder.CreateNSWAdd(filling.start, turn);
      for (Instruction* step : recipe_) {
        Instruction* copy = builder.Insert(step->clone());
        for (llvm::Use& operand : copy->operands()) operand.set(copy_of(operand));
        if (llvm::isa<llvm::LoadInst>(copy)) result_.moved_loads.insert(copy);
        copies[step] = copy;
      }
    }
    load.replaceAllUsesWith(copy_of(store_->getValueOperand()));
    result_.moved_loads.erase(&load);
    load.eraseFromParent();
  }

  Affine& affine_;
  Recomputation& result_;
  llvm::StoreInst* store_ = nullptr;
  std::vector<llvm::LoadInst*> loads_;
  const llvm::Loop* filler_ = nullptr;
  llvm::SetVector<Instruction*> recipe_;
};

}  // namespace

Recomputation recompute_scratch_rows(Affine& affine) {
  std::vector<llvm::AllocaInst*> arrays;
  for (Instruction& instruction : *affine.dominators.getRoot()) {
    if (auto* array = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) arrays.push_back(array);
  }
  Recomputation result;
  for (llvm::AllocaInst* array : arrays) Row(affine, result).recompute(*array);
  return result;
}

}  // namespace ferry::compiler::openmp
