#include "compiler/cpu/prepare/scratch.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/cpu/prepare/cold_paths.hpp"
#include "compiler/cpu/prepare/pointer_web.hpp"
#include "compiler/library/calls.hpp"

namespace ferry::compiler::cpu {
namespace {

constexpr std::uint64_t scratch_bytes_per_item = 96 << 10;
constexpr llvm::Align malloc_alignment = llvm::Align::Constant<16>();

bool is_request(const llvm::Value* value) {
  const auto* array = llvm::dyn_cast<llvm::AllocaInst>(value);
  return array != nullptr ? !array->isStaticAlloca() : is_allocation(*value);
}

/// Whether a block from one turn of a loop may still be in use when the next turn asks for another.
bool outlives_a_turn(const PointerWeb& web, const llvm::LoopInfo& loops) {
  return llvm::any_of(web.pointers, [&](llvm::Value* pointer) {
    auto* phi = llvm::dyn_cast<llvm::PHINode>(pointer);
    if (phi == nullptr || !loops.isLoopHeader(phi->getParent())) return false;
    const llvm::Loop* loop = loops.getLoopFor(phi->getParent());
    return llvm::any_of(web.objects,
                        [&](auto* object) { return loop->contains(llvm::cast<llvm::Instruction>(object)); });
  });
}

struct Scratch {
  llvm::SetVector<llvm::Instruction*> requests;
  llvm::SetVector<llvm::Instruction*> releases;
};

Scratch find_scratch(llvm::Function& body, const BlockSet& hot) {
  const llvm::DominatorTree dominators(body);
  const llvm::LoopInfo loops(dominators);
  llvm::ReversePostOrderTraversal<llvm::Function*> order(&body);
  if (llvm::containsIrreducibleCFG<llvm::BasicBlock*>(order, loops)) return {};

  Scratch scratch;
  for (llvm::BasicBlock* block : hot) {
    for (llvm::Instruction& request : *block) {
      if (!is_request(&request)) continue;
      const PointerWeb web = trace_pointers(
          request, [&](llvm::Instruction& user) { return hot.contains(user.getParent()) && !is_hint(user); });
      const auto stays_here = [](llvm::Use* use) {
        return is_plain_access(*use) || is_deallocation(*use->getUser());
      };
      if (!llvm::all_of(web.objects, is_request) || !llvm::all_of(web.uses, stays_here) ||
          outlives_a_turn(web, loops)) {
        continue;
      }
      scratch.requests.insert(&request);
      for (llvm::Use* use : web.uses) {
        if (is_deallocation(*use->getUser())) {
          scratch.releases.insert(llvm::cast<llvm::Instruction>(use->getUser()));
        }
      }
    }
  }
  return scratch;
}

llvm::Instruction* without_unwind_edge(llvm::Instruction* instruction) {
  auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(instruction);
  return invoke != nullptr ? llvm::changeToCall(invoke) : instruction;
}

void move_to_stack(llvm::Instruction& request, std::uint64_t capacity) {
  llvm::IRBuilder<> builder(&request);
  auto* array = llvm::dyn_cast<llvm::AllocaInst>(&request);
  const bool is_zeroed = library_callee(request) == "calloc";
  llvm::Value* count = builder.CreateZExtOrTrunc(request.getOperand(0), builder.getInt64Ty());
  llvm::Value* unit =
      is_zeroed
          ? builder.CreateZExtOrTrunc(request.getOperand(1), builder.getInt64Ty())
          : builder.getInt64(
                array != nullptr
                    ? request.getDataLayout().getTypeAllocSize(array->getAllocatedType()).getFixedValue()
                    : 1);
  llvm::Value* bytes = builder.CreateMul(count, unit);
  if (auto* known = llvm::dyn_cast<llvm::ConstantInt>(bytes)) {
    capacity = std::min(capacity, known->getZExtValue());
  }

  // The factors are tested too, since their product may have wrapped.
  const auto exceeds = [&](llvm::Value* size) {
    return builder.CreateICmpUGT(size, builder.getInt64(capacity));
  };
  llvm::Value* too_large = builder.CreateOr({exceeds(bytes), exceeds(count), exceeds(unit)});
  if (too_large != builder.getFalse()) {
    builder.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(too_large, &request, /*Unreachable=*/true));
    builder.CreateIntrinsic(llvm::Intrinsic::trap, {});
  }

  builder.SetInsertPoint(request.getFunction()->getEntryBlock().begin());
  llvm::AllocaInst* buffer = builder.CreateAlloca(llvm::ArrayType::get(builder.getInt8Ty(), capacity));
  buffer->setAlignment(array != nullptr ? array->getAlign() : malloc_alignment);
  builder.SetInsertPoint(&request);
  if (is_zeroed) builder.CreateMemSet(buffer, builder.getInt8(0), bytes, malloc_alignment);
  request.replaceAllUsesWith(buffer);
  request.eraseFromParent();
}

}  // namespace

bool move_scratch_to_stack(llvm::Function& body) {
  const BlockSet hot = find_hot_blocks(body);
  const Scratch scratch = find_scratch(body, hot);
  if (scratch.requests.empty()) return false;

  // A variable-length array that remains keeps the function scalar, so nothing needs these.
  for (llvm::BasicBlock* block : hot) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(*block)) {
      const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
      const llvm::Intrinsic::ID id =
          intrinsic != nullptr ? intrinsic->getIntrinsicID() : llvm::Intrinsic::not_intrinsic;
      if (id != llvm::Intrinsic::stacksave && id != llvm::Intrinsic::stackrestore) continue;
      if (!instruction.use_empty()) {
        instruction.replaceAllUsesWith(llvm::PoisonValue::get(instruction.getType()));
      }
      instruction.eraseFromParent();
    }
  }
  for (llvm::Instruction* release : scratch.releases) without_unwind_edge(release)->eraseFromParent();
  const std::uint64_t capacity = llvm::alignDown(scratch_bytes_per_item / scratch.requests.size(), 64);
  for (llvm::Instruction* request : scratch.requests) move_to_stack(*without_unwind_edge(request), capacity);
  return true;
}

}  // namespace ferry::compiler::cpu
