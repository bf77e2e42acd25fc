#include "compiler/openmp/loop/carried.hpp"

#include <llvm/IR/PatternMatch.h>

#include "compiler/ir/source_lines.hpp"
#include "compiler/openmp/loop/libomp.hpp"

namespace ferry::compiler::openmp {
namespace {

using llvm::Instruction;
namespace pattern = llvm::PatternMatch;

[[noreturn]] void refuse(const Instruction& use) {
  const std::string line = source_line(use);
  throw Obstacle{"an iteration uses what an earlier one left in a private variable" +
                 (line.empty() ? "" : ", at " + line) +
                 "; give it a value in each iteration, or make it a reduction"};
}

/// A place where the variable gets a value that does not come from its old one.
struct Assignment {
  Instruction* merge;
  llvm::Value* value;
  llvm::Value* condition = nullptr;  // if just this decides
  bool when = true;
};

struct Variable : Carried {
  std::vector<llvm::CmpInst*> comparisons;
  std::vector<Assignment> assignments;
  Instruction* other_use = nullptr;
  bool is_overwritten = false;  // by every iteration
};

llvm::Use* find_entry(llvm::PHINode& phi, const Worksharing& loop, const llvm::DominatorTree& dominators) {
  llvm::Use* entry = &phi.getOperandUse(phi.getIncomingBlock(0) == loop.latch ? 1 : 0);
  auto* among_chunks = llvm::dyn_cast<llvm::PHINode>(entry->get());
  if (among_chunks != nullptr && dominators.dominates(loop.start, among_chunks->getParent())) {
    if (among_chunks->getNumIncomingValues() != 2 ||
        !llvm::is_contained(among_chunks->incoming_values(), &phi))
      refuse(phi);
    entry = &among_chunks->getOperandUse(among_chunks->getIncomingValue(0) == &phi ? 1 : 0);
  }
  // With two copies of the loop, the one that runs may be the other.
  const auto* user = llvm::cast<llvm::PHINode>(entry->getUser());
  if (!dominators.dominates(entry->get(), loop.start) ||
      user->getIncomingBlock(*entry) != loop.start->getParent())
    refuse(phi);
  return entry;
}

bool note_operation(Variable& variable, unsigned opcode, llvm::Intrinsic::ID intrinsic = 0) {
  if (variable.opcode != 0) return variable.opcode == opcode && variable.intrinsic == intrinsic;
  variable.opcode = opcode;
  variable.intrinsic = intrinsic;
  return true;
}

/// Whether the user's result is the variable's next version.
bool continues(Variable& variable, const llvm::Use& use) {
  auto* user = llvm::cast<Instruction>(use.getUser());
  const unsigned place = use.getOperandNo();
  if (const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(user)) {
    namespace id = llvm::Intrinsic;
    const id::ID intrinsic = call->getIntrinsicID();
    if (intrinsic == id::fmuladd || intrinsic == id::fma)
      return place == 2 && note_operation(variable, Instruction::FAdd);
    return (intrinsic == id::minnum || intrinsic == id::maxnum || llvm::isa<llvm::MinMaxIntrinsic>(call)) &&
           note_operation(variable, Instruction::Call, intrinsic);
  }
  const bool is_wide_enough =
      user->getType()->getScalarSizeInBits() >= variable.phi->getType()->getScalarSizeInBits();
  switch (user->getOpcode()) {
    case Instruction::PHI: return true;
    case Instruction::Select: return place != 0;
    case Instruction::Sub: return place == 0 && note_operation(variable, Instruction::Add);
    case Instruction::FSub: return place == 0 && note_operation(variable, Instruction::FAdd);
    case Instruction::Add:
    case Instruction::FAdd:
    case Instruction::Mul:
    case Instruction::FMul:
    case Instruction::And:
    case Instruction::Or:
    case Instruction::Xor: return note_operation(variable, user->getOpcode());
    case Instruction::SExt:
    case Instruction::ZExt:
    case Instruction::Trunc: return is_wide_enough && note_operation(variable, Instruction::Add);
    case Instruction::FPExt:
    case Instruction::FPTrunc: return is_wide_enough && note_operation(variable, Instruction::FAdd);
    default: return false;
  }
}

/// The branch of `if (condition) { ... }`, where the block has no effect but on the phis that follow.
Assignment assignment_by_branch(llvm::PHINode& merge, const llvm::Use& value) {
  llvm::BasicBlock* block = merge.getIncomingBlock(value);
  llvm::BasicBlock* before = block->getSinglePredecessor();
  auto* branch = before != nullptr ? llvm::dyn_cast<llvm::BranchInst>(before->getTerminator()) : nullptr;
  if (branch == nullptr || !branch->isConditional() || block->getSingleSuccessor() != merge.getParent() ||
      !llvm::is_contained(branch->successors(), merge.getParent()) ||
      llvm::any_of(*block, std::mem_fn(&Instruction::mayHaveSideEffects))) {
    return {&merge, value};
  }
  return {&merge, value, branch->getCondition(), branch->getSuccessor(0) == block};
}

void trace(Variable& variable, const Worksharing& loop) {
  auto& versions = variable.versions;
  versions.insert(variable.phi);
  for (std::size_t next = 0; next < versions.size(); ++next) {
    for (llvm::Use& use : versions[next]->uses()) {
      auto* user = llvm::cast<Instruction>(use.getUser());
      if (user == variable.phi) continue;
      const bool is_other_variable = user->getParent() == loop.header && llvm::isa<llvm::PHINode>(user);
      if (!is_other_variable && !loop.contains(*user)) continue;
      if (auto* comparison = llvm::dyn_cast<llvm::CmpInst>(user)) {
        variable.comparisons.push_back(comparison);
      } else if (!is_other_variable && continues(variable, use)) {
        versions.insert(user);
      } else {
        variable.other_use = user;
      }
    }
  }
  const auto is_version = [&](llvm::Value* value) {
    return versions.contains(llvm::dyn_cast<Instruction>(value));
  };
  variable.is_overwritten = !is_version(variable.phi->getIncomingValueForBlock(loop.latch));
  for (Instruction* version : llvm::drop_begin(versions)) {
    if (auto* select = llvm::dyn_cast<llvm::SelectInst>(version)) {
      for (const unsigned arm : {1, 2}) {
        if (!is_version(select->getOperand(arm)))
          variable.assignments.push_back({select, select->getOperand(arm), select->getCondition(), arm == 1});
      }
    } else if (auto* merge = llvm::dyn_cast<llvm::PHINode>(version)) {
      for (const llvm::Use& value : merge->incoming_values()) {
        if (!is_version(value)) variable.assignments.push_back(assignment_by_branch(*merge, value));
      }
    } else if (llvm::count_if(version->operand_values(), is_version) != 1) {
      variable.other_use = version;
    }
  }
}

bool is_read_afterwards(llvm::PHINode& phi, const Worksharing& loop, const llvm::DominatorTree& dominators) {
  llvm::SetVector<Instruction*> copies;
  copies.insert(&phi);
  for (std::size_t next = 0; next < copies.size(); ++next) {
    for (llvm::User* user : copies[next]->users()) {
      auto* use = llvm::cast<Instruction>(user);
      if (next == 0 && loop.contains(*use)) continue;
      if (llvm::isa<llvm::PHINode>(use)) {
        copies.insert(use);
      } else if (!loop.is_for_last(*use, dominators)) {
        return true;
      }
    }
  }
  return false;
}

/// Any iteration may be its thread's first, so a valid program assigns such a variable before it reads it.
bool begins_unset(const Carried& variable) {
  llvm::SetVector<llvm::Value*> sources;
  sources.insert(variable.entry->get());
  for (std::size_t next = 0; next < sources.size(); ++next) {
    auto* merge = llvm::dyn_cast<llvm::PHINode>(sources[next]);
    if (merge == nullptr && !llvm::isa<llvm::UndefValue>(sources[next])) return false;
    if (merge != nullptr && merge != variable.phi) sources.insert_range(merge->incoming_values());
  }
  return true;
}

bool is_only_assigned(const Variable& variable) {
  return variable.other_use == nullptr && variable.opcode == 0 && variable.comparisons.empty();
}

/// The comparison may be one of several conditions, but must decide nothing except these assignments.
bool sort_as_extreme(Variable& variable, std::vector<Variable>& all) {
  if (variable.opcode != 0 || variable.comparisons.size() != 1 || variable.assignments.size() != 1)
    return false;
  llvm::CmpInst* comparison = variable.comparisons[0];
  const Assignment& assignment = variable.assignments[0];
  for (llvm::Value* part = comparison; part != assignment.condition; part = part->user_back()) {
    if (!part->hasOneUse() || !(assignment.when ? match(part->user_back(), pattern::m_LogicalAnd())
                                                : match(part->user_back(), pattern::m_LogicalOr()))) {
      return false;
    }
  }
  const bool is_candidate_first = comparison->getOperand(0) == assignment.value;
  if (!is_candidate_first && comparison->getOperand(1) != assignment.value) return false;
  // It must replace the very version that it was compared with.
  llvm::Value* compared = comparison->getOperand(is_candidate_first ? 1 : 0);
  if (!llvm::is_contained(assignment.merge->operand_values(), compared)) return false;
  auto beats = assignment.when ? comparison->getPredicate() : comparison->getInversePredicate();
  if (!is_candidate_first) beats = llvm::CmpInst::getSwappedPredicate(beats);
  using Is = llvm::CmpInst;
  if (!variable.phi->getType()->isIntegerTy() &&
      !llvm::is_contained({Is::FCMP_OLT, Is::FCMP_OLE, Is::FCMP_OGT, Is::FCMP_OGE}, beats))
    return false;
  if (llvm::CmpInst::isEquality(beats)) return false;

  llvm::SmallPtrSet<Instruction*, 8> decided{assignment.merge};
  for (Variable& other : all) {
    if (!is_only_assigned(other) || other.is_overwritten || other.assignments.size() != 1) continue;
    const Assignment& others = other.assignments[0];
    if (others.condition != assignment.condition || others.when != assignment.when) continue;
    other.leader = variable.phi;
    decided.insert(others.merge);
  }
  for (llvm::User* user : assignment.condition->users()) {
    auto* branch = llvm::dyn_cast<llvm::BranchInst>(user);
    if (branch == nullptr && !decided.contains(llvm::cast<Instruction>(user))) return false;
    if (branch == nullptr) continue;
    if (branch->getSuccessor(assignment.when ? 1 : 0) != assignment.merge->getParent()) return false;
    for (llvm::PHINode& merge : assignment.merge->getParent()->phis()) {
      const bool differs = merge.getIncomingValueForBlock(branch->getParent()) !=
                           merge.getIncomingValueForBlock(branch->getSuccessor(assignment.when ? 0 : 1));
      if (differs && !decided.contains(&merge)) return false;
    }
  }
  variable.beats = beats;
  return true;
}

}  // namespace

llvm::Constant* Carried::identity() const {
  using Is = llvm::CmpInst;
  llvm::Type* type = phi->getType();
  if (kind == accumulated && opcode != Instruction::Call)
    return llvm::ConstantExpr::getBinOpIdentity(opcode, type);
  if (kind == accumulated) {
    return type->isFPOrFPVectorTy() ? llvm::ConstantFP::getQNaN(type)
                                    : llvm::ConstantExpr::getIntrinsicIdentity(intrinsic, type);
  }
  if (kind != extreme) return llvm::Constant::getNullValue(type);
  if (type->isFloatingPointTy())
    return llvm::ConstantFP::getInfinity(type, beats == Is::FCMP_OGT || beats == Is::FCMP_OGE);
  const bool is_least = llvm::ICmpInst::isLT(beats) || llvm::ICmpInst::isLE(beats);
  namespace id = llvm::Intrinsic;
  return llvm::ConstantExpr::getIntrinsicIdentity(
      Is::isSigned(beats) ? (is_least ? id::smin : id::smax) : (is_least ? id::umin : id::umax), type);
}

std::vector<Carried> sort_carried(const Worksharing& loop, const llvm::DominatorTree& dominators) {
  std::vector<Variable> variables;
  for (llvm::PHINode& phi : loop.header->phis()) {
    if (&phi == loop.index) continue;
    variables.push_back({{&phi, find_entry(phi, loop, dominators)}});
    trace(variables.back(), loop);
  }
  for (Variable& variable : variables) {
    if (is_only_assigned(variable)) continue;
    if (begins_unset(variable) && !is_read_afterwards(*variable.phi, loop, dominators)) continue;
    if (variable.other_use != nullptr) refuse(*variable.other_use);
    if (variable.is_overwritten) refuse(*variable.phi);
    if (variable.comparisons.empty() && variable.assignments.empty()) {
      variable.kind = Carried::accumulated;
    } else if (sort_as_extreme(variable, variables)) {
      variable.kind = Carried::extreme;
    } else {
      refuse(variable.comparisons.empty() ? *variable.assignments[0].merge : *variable.comparisons[0]);
    }
  }
  for (Variable& variable : variables) {
    if (!is_only_assigned(variable)) continue;
    if (variable.leader != nullptr) {
      variable.kind = Carried::companion;
    } else if (!variable.is_overwritten || is_read_afterwards(*variable.phi, loop, dominators)) {
      variable.kind = Carried::latest;
    }
  }
  return {variables.begin(), variables.end()};
}

}  // namespace ferry::compiler::openmp
