#include "frontend/lua/optimise/dissolve.hpp"

#include <map>

#include <llvm/ADT/SCCIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "format/lua.hpp"
#include "support/lua/layout.hpp"

namespace ferry::lua {
namespace {

constexpr std::uint64_t largest_copied = 512;
constexpr std::uint64_t stack_budget = 64 << 10;

/// The size, if it is an allocation of a constant size.
std::optional<std::uint64_t> allocated_size(const llvm::Value* value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  if (!call || call->getCalledOperand()->getName() != "ferry_lua_allocate") return std::nullopt;
  const auto* size = llvm::dyn_cast<llvm::ConstantInt>(call->getArgOperand(1));
  return size ? std::optional(size->getZExtValue()) : std::nullopt;
}

std::uint64_t stack_left(llvm::Function& function) {
  std::uint64_t used = 0;
  for (llvm::Instruction& instruction : function.getEntryBlock()) {
    if (auto* slot = llvm::dyn_cast<llvm::AllocaInst>(&instruction))
      used += *slot->getAllocationSize(function.getDataLayout());
  }
  return stack_budget - std::min(used, stack_budget);
}

llvm::AllocaInst* stack_slot(llvm::Function& function, std::uint64_t size) {
  llvm::IRBuilder<> ir(&function.getEntryBlock(), function.getEntryBlock().begin());
  llvm::AllocaInst* slot =
      ir.CreateAlloca(llvm::ArrayType::get(ir.getInt8Ty(), std::max<std::uint64_t>(size, 1)));
  slot->setAlignment(llvm::Align(arena_alignment));
  return slot;
}

void replace(llvm::Instruction* instruction, llvm::Value* replacement) {
  instruction->replaceAllUsesWith(replacement);
  instruction->eraseFromParent();
}

/// Allocations, and the phis in which they meet.
class Web {
 public:
  explicit Web(llvm::Instruction* allocation) : function_(*allocation->getFunction()) {
    members_.insert(allocation);
    for (std::size_t i = 0; i < members_.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows
      llvm::Instruction* member = members_[i];
      if (auto* phi = llvm::dyn_cast<llvm::PHINode>(member)) {
        for (llvm::Value* incoming : phi->incoming_values()) admit(incoming);
      } else {
        size_ = std::max(size_, *allocated_size(member));
      }
      visit_uses(member, member, 0);
    }
  }

  llvm::ArrayRef<llvm::Instruction*> members() const { return members_.getArrayRef(); }

  bool can_dissolve() const {
    if (escapes_) return false;
    // A recursive function's frame must stay small.
    if (needs_memory_ &&
        (function_.getName() != abi::lua_function_symbol || size_ * members_.size() > stack_left(function_)))
      return false;
    if (members_.size() == 1) return true;
    return !has_identity_ && size_ <= largest_copied && std::ranges::all_of(writes_, [](const auto& write) {
      return precedes_merging(write.first, write.second);
    });
  }

  void dissolve() {
    std::map<llvm::Value*, llvm::AllocaInst*> slots;
    for (llvm::Instruction* member : members_) slots[member] = stack_slot(function_, size_);
    for (llvm::Instruction* member : members_) {
      auto* phi = llvm::dyn_cast<llvm::PHINode>(member);
      if (!phi) continue;
      // Phis take their values at the same moment, so the copy goes by way of a slot that nothing else reads.
      llvm::AllocaInst* arriving = stack_slot(function_, size_);
      for (llvm::BasicBlock* from : phi->blocks()) {
        const auto source = slots.find(phi->getIncomingValueForBlock(from));
        copy(arriving, source == slots.end() ? nullptr : source->second, from->getTerminator());
      }
      copy(slots[phi], arriving, &*phi->getParent()->getFirstInsertionPt());
    }
    for (llvm::Instruction* member : members_) replace(member, slots[member]);
  }

 private:
  void admit(llvm::Value* value) {
    if (llvm::isa<llvm::PHINode>(value) || allocated_size(value)) {
      members_.insert(llvm::cast<llvm::Instruction>(value));
    } else if (!llvm::isa<llvm::UndefValue, llvm::ConstantPointerNull>(value)) {
      escapes_ = true;
    }
  }

  void visit_uses(llvm::Instruction* member, llvm::Instruction* pointer,
                  std::optional<std::uint64_t> offset) {
    for (llvm::User* each : pointer->users()) {
      auto* user = llvm::cast<llvm::Instruction>(each);
      if (auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(user)) {
        llvm::APInt bytes(64, 0);
        const bool known = offset && step->accumulateConstantOffset(function_.getDataLayout(), bytes);
        needs_memory_ |= !known;
        visit_uses(member, step, known ? std::optional(*offset + bytes.getZExtValue()) : std::nullopt);
      } else if (llvm::isa<llvm::LoadInst>(user)) {
        if (offset) reads_.insert({*offset, user->getType()});
      } else if (auto* store = llvm::dyn_cast<llvm::StoreInst>(user)) {
        escapes_ |= store->getValueOperand() == pointer;
        writes_.emplace_back(member, user);
      } else if (llvm::isa<llvm::MemSetInst>(user)) {
        writes_.emplace_back(member, user);
      } else if (llvm::isa<llvm::PHINode>(user) && pointer == member) {
        admit(user);
      } else if (llvm::isa<llvm::ICmpInst, llvm::MemTransferInst>(user)) {
        has_identity_ = true;
      } else {
        escapes_ = true;
      }
    }
  }

  /// Whether no path leads from a phi that the object reaches to the write, without making it anew.
  static bool precedes_merging(llvm::Instruction* object, llvm::Instruction* write) {
    if (llvm::isa<llvm::PHINode>(object)) return false;
    if (write->getParent() == object->getParent()) return true;
    llvm::SetVector<llvm::BasicBlock*> after;
    for (llvm::User* user : object->users()) {
      if (auto* phi = llvm::dyn_cast<llvm::PHINode>(user)) after.insert(phi->getParent());
    }
    for (std::size_t i = 0; i < after.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows
      if (after[i] != object->getParent()) after.insert_range(llvm::successors(after[i]));
    }
    return !after.contains(write->getParent());
  }

  /// Copies what is ever read. A null source gives poison.
  void copy(llvm::Value* target, llvm::Value* source, llvm::Instruction* before) const {
    llvm::IRBuilder<> ir(before);
    if (needs_memory_) {
      if (source)
        ir.CreateMemCpy(target, llvm::Align(arena_alignment), source, llvm::Align(arena_alignment), size_);
      return;
    }
    for (const auto& [offset, type] : reads_) {
      if (offset >= size_) continue;
      const auto part = [&](llvm::Value* object) { return ir.CreatePtrAdd(object, ir.getInt64(offset)); };
      if (source || type->isPointerTy()) {
        ir.CreateStore(source ? static_cast<llvm::Value*>(ir.CreateLoad(type, part(source)))
                              : llvm::PoisonValue::get(type),
                       part(target));
      }
    }
  }

  llvm::Function& function_;
  llvm::SetVector<llvm::Instruction*> members_;
  std::uint64_t size_ = 0;
  llvm::SetVector<std::pair<std::uint64_t, llvm::Type*>> reads_;
  std::vector<std::pair<llvm::Instruction*, llvm::Instruction*>> writes_;  // to a member, by an instruction
  bool escapes_ = false;
  bool has_identity_ = false;
  bool needs_memory_ = false;  // it is indexed by a variable
};

/// Turns each choice between objects into a phi.
void unfold_selects(llvm::Function& function) {
  std::vector<llvm::SelectInst*> selects;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* select = llvm::dyn_cast<llvm::SelectInst>(&instruction);
    if (select && select->getType()->isPointerTy()) selects.push_back(select);
  }
  for (llvm::SelectInst* select : selects) {
    llvm::BasicBlock* head = select->getParent();
    llvm::Value* condition = llvm::IRBuilder<>(select).CreateFreeze(select->getCondition());
    llvm::Instruction* then = llvm::SplitBlockAndInsertIfThen(condition, select->getIterator(), false);
    llvm::PHINode* phi = llvm::IRBuilder<>(select).CreatePHI(select->getType(), 2);
    phi->addIncoming(select->getTrueValue(), then->getParent());
    phi->addIncoming(select->getFalseValue(), head);
    replace(select, phi);
  }
}

std::vector<llvm::Instruction*> allocations(llvm::BasicBlock& block) {
  std::vector<llvm::Instruction*> found;
  for (llvm::Instruction& instruction : block) {
    if (allocated_size(&instruction)) found.push_back(&instruction);
  }
  return found;
}

}  // namespace

bool dissolve_objects(llvm::Function& function) {
  unfold_selects(function);
  bool changed = false;
  llvm::DenseSet<llvm::Instruction*> seen;
  for (llvm::BasicBlock& block : function) {
    for (llvm::Instruction* allocation : allocations(block)) {
      if (seen.contains(allocation)) continue;
      Web web(allocation);
      seen.insert_range(web.members());
      if (!web.can_dissolve()) continue;
      web.dissolve();
      changed = true;
    }
  }
  return changed;
}

bool move_single_objects_to_stack(llvm::Function& function) {
  bool changed = false;
  std::uint64_t left = stack_left(function);
  for (auto component = llvm::scc_begin(&function); !component.isAtEnd(); ++component) {
    if (component.hasCycle()) continue;
    for (llvm::Instruction* allocation : allocations(*component->front())) {
      const std::uint64_t size = *allocated_size(allocation);
      if (size > left) continue;
      left -= size;
      replace(allocation, stack_slot(function, size));
      changed = true;
    }
  }
  return changed;
}

}  // namespace ferry::lua
