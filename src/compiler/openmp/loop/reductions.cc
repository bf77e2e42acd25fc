#include "compiler/openmp/loop/reductions.hpp"

#include <set>

#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ValueTracking.h>

#include "compiler/openmp/loop/libomp.hpp"

namespace ferry::compiler::openmp {
namespace {

using llvm::Instruction;

/// `choice` is any of min, max and the logical operators, for which a term may count twice.
enum class Operator { sum, product, parity, choice, users };

Operator operator_of(const Instruction& step, unsigned place) {
  switch (step.getOpcode()) {
    case Instruction::Add:
    case Instruction::FAdd: return Operator::sum;
    case Instruction::Sub:
    case Instruction::FSub: return place == 0 ? Operator::sum : Operator::users;
    case Instruction::Mul:
    case Instruction::FMul:
    case Instruction::Shl: return Operator::product;
    case Instruction::FDiv: return place == 0 ? Operator::product : Operator::users;
    case Instruction::Xor: return step.getType()->isIntegerTy(1) ? Operator::choice : Operator::parity;
    default: break;
  }
  if (callee_name(&step).starts_with("llvm.fma.") || callee_name(&step).starts_with("llvm.fmuladd"))
    return place == 2 ? Operator::sum : Operator::users;
  const bool chooses = llvm::isa<llvm::CmpInst>(step) || step.isBitwiseLogicOp() ||
                       callee_name(&step).contains("min") || callee_name(&step).contains("max");
  return chooses ? Operator::choice : Operator::users;
}

const Instruction* past_casts(const Instruction* value) {
  while (value->hasOneUse() && llvm::isa<llvm::CastInst>(value->user_back())) value = value->user_back();
  return value;
}

/// From how Clang's code adds the thread's copy to the original.
Operator find_operator(const Worksharing& loop, const llvm::AllocaInst& variable,
                       llvm::ArrayRef<Instruction*> touches) {
  llvm::Type* element = variable.getAllocatedType();
  while (element->isArrayTy()) element = element->getArrayElementType();
  if (element->isStructTy()) return Operator::users;
  for (const Instruction* touch : touches) {
    if (loop.contains(*touch) || !llvm::isa<llvm::LoadInst>(touch)) continue;
    for (const llvm::User* user : past_casts(touch)->users()) {
      const auto* step = llvm::cast<Instruction>(user);
      const Operator found = operator_of(*step, 0);
      const bool is_whole = llvm::any_of(past_casts(step)->users(), llvm::IsaPred<llvm::StoreInst>);
      if (found == Operator::choice || (found != Operator::users && is_whole)) return found;
    }
  }
  return Operator::users;
}

class Follower {
 public:
  Follower(const Worksharing& loop, Operator own, llvm::ArrayRef<Instruction*> touches,
           llvm::FunctionAnalysisManager& analyses)
      : loop_(loop), own_(own), touches_(touches), analyses_(analyses) {}

  bool run() {
    for (Instruction* touch : touches_) {
      if (loop_.contains(*touch) && llvm::isa<llvm::LoadInst>(touch)) reach(touch, true);
    }
    while (!waiting_.empty()) {
      const auto [value, is_running_result] = waiting_.pop_back_val();
      for (llvm::Use& use : value->uses()) {
        if (shows_through(use, is_running_result)) return true;
      }
    }
    return !allows_assignment() && llvm::any_of(touches_, [&](Instruction* touch) {
      return loop_.contains(*touch) && llvm::isa<llvm::StoreInst>(touch) && !updates_.contains(touch);
    });
  }

 private:
  bool allows_assignment() const { return own_ == Operator::choice || own_ == Operator::users; }
  bool is_own(const Instruction& store) const { return llvm::is_contained(touches_, &store); }

  void reach(Instruction* value, bool is_running_result) {
    if (seen_.insert({value, is_running_result}).second) waiting_.emplace_back(value, is_running_result);
  }

  bool shows_through(llvm::Use& use, bool is_running_result) {
    auto* user = llvm::cast<Instruction>(use.getUser());
    if (user->getParent() == loop_.header) return true;
    if (auto* store = llvm::dyn_cast<llvm::StoreInst>(user)) {
      if (!is_own(*store)) return !is_local(*store);
      updates_.insert(store);
      return !is_running_result;
    }
    if (llvm::isa<llvm::BranchInst, llvm::SwitchInst>(user)) return decides_more(*user);
    if (user->isAtomic() || callee_name(user).contains("printf")) return true;
    const bool only_passes_on = llvm::isa<llvm::PHINode, llvm::CastInst, llvm::FreezeInst>(user) ||
                                (llvm::isa<llvm::SelectInst>(user) && use.getOperandNo() != 0) ||
                                (llvm::isa<llvm::CallBase>(user) && !llvm::isa<llvm::IntrinsicInst>(user));
    const bool decides = llvm::isa<llvm::CmpInst, llvm::SelectInst>(user) && !only_passes_on;
    reach(user, decides ? allows_assignment()
                        : is_running_result && (only_passes_on || own_ == Operator::users ||
                                                operator_of(*user, use.getOperandNo()) == own_));
    return false;
  }

  static bool is_local(const llvm::StoreInst& store) {
    return llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(store.getPointerOperand(), 0));
  }

  /// The running value may decide whether it is replaced, or spare some work.
  bool decides_more(Instruction& branch) {
    const auto ends_program = [](llvm::BasicBlock* way) {
      return llvm::isa<llvm::UnreachableInst>(way->getTerminator());
    };
    if (llvm::any_of(llvm::successors(&branch), ends_program)) return false;
    const auto* node =
        analyses_.getResult<llvm::PostDominatorTreeAnalysis>(*branch.getFunction())[branch.getParent()];
    llvm::BasicBlock* join =
        node->getIDom()->getBlock() != nullptr ? node->getIDom()->getBlock() : loop_.latch;
    llvm::SetVector<llvm::BasicBlock*> decided;
    decided.insert_range(llvm::successors(&branch));
    for (std::size_t next = 0; next < decided.size(); ++next) {
      llvm::BasicBlock* block = decided[next];
      if (!loop_.body.contains(block)) continue;
      for (llvm::PHINode& merge : block->phis()) reach(&merge, allows_assignment());
      if (block == join) continue;
      for (Instruction& step : *block) {
        if (construct_of(&step).starts_with("critical")) return false;  // it compares again there
        auto* store = llvm::dyn_cast<llvm::StoreInst>(&step);
        if (store != nullptr && (is_own(step) ? !allows_assignment() : !is_local(*store) || counts(*store)))
          return true;
      }
      decided.insert_range(llvm::successors(block));
    }
    return false;
  }

  static bool counts(const llvm::StoreInst& store) {
    const auto* sum = llvm::dyn_cast<Instruction>(store.getValueOperand());
    return sum != nullptr && operator_of(*sum, 0) == Operator::sum &&
           llvm::getLoadStorePointerOperand(sum->getOperand(0)) == store.getPointerOperand() &&
           llvm::isa<llvm::AllocaInst>(store.getPointerOperand());
  }

  const Worksharing& loop_;
  Operator own_;
  llvm::ArrayRef<Instruction*> touches_;
  llvm::FunctionAnalysisManager& analyses_;
  llvm::SmallVector<std::pair<Instruction*, bool>> waiting_;
  std::set<std::pair<Instruction*, bool>> seen_;
  llvm::SmallPtrSet<Instruction*, 8> updates_;
};

}  // namespace

bool shows_number_of_copies(const Worksharing& loop, const llvm::AllocaInst& variable,
                            llvm::ArrayRef<Instruction*> touches, llvm::FunctionAnalysisManager& analyses) {
  return Follower(loop, find_operator(loop, variable, touches), touches, analyses).run();
}

}  // namespace ferry::compiler::openmp
