#include "compiler/gpu/stops/stack_frames.hpp"

#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/gpu/stops/device_calls.hpp"
#include "compiler/ir/call_graph.hpp"

namespace ferry::compiler {
namespace {

constexpr std::uint64_t largest_frame = 16 << 10;
constexpr std::uint64_t largest_recursive_frame = 512;

std::uint64_t size_of(const llvm::AllocaInst& local) {
  return local.isStaticAlloca() ? local.getAllocationSize(local.getDataLayout())->getFixedValue()
                                : ~std::uint64_t{0};
}

std::vector<llvm::AllocaInst*> locals_of(llvm::Function& function) {
  std::vector<llvm::AllocaInst*> locals;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) locals.push_back(local);
  }
  return locals;
}

/// Only by such an operation can an item learn that another has put an address somewhere.
bool hears_from_others(const llvm::Instruction& instruction) {
  return instruction.isAtomic() && !instruction.use_empty();
}

bool may_be_published(const llvm::AllocaInst* local) {
  struct Tracker : llvm::CaptureTracker {
    void tooManyUses() override { is_published = true; }
    Action captured(const llvm::Use* use, llvm::UseCaptureInfo info) override {
      // What is still only declared belongs to the device, and keeps no address.
      const auto* call = llvm::dyn_cast<llvm::CallBase>(use->getUser());
      const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
      is_published =
          llvm::capturesAnyProvenance(info.UseCC) && (callee == nullptr || !callee->isDeclaration());
      return is_published ? Stop : Continue;
    }
    bool is_published = false;
  } tracker;
  llvm::PointerMayBeCaptured(local, &tracker, /*MaxUsesToExplore=*/1 << 20);
  return tracker.is_published;
}

/// The smallest locals keep their place, for as long as they fit. No thread can reach another's stack.
std::vector<llvm::AllocaInst*> choose_locals(llvm::Function& function, std::uint64_t room, bool items_talk) {
  std::vector<llvm::AllocaInst*> locals = locals_of(function);
  std::ranges::sort(locals, {}, [](const llvm::AllocaInst* local) { return size_of(*local); });
  std::vector<llvm::AllocaInst*> chosen;
  for (llvm::AllocaInst* local : locals) {
    if (size_of(*local) > room || (items_talk && may_be_published(local))) {
      chosen.push_back(local);
    } else {
      room -= size_of(*local);
    }
  }
  return chosen;
}

/// `top` holds the function's latest heap frame. Each frame starts with a link to the one before.
void move_to_heap(llvm::AllocaInst& local, llvm::AllocaInst& top) {
  for (llvm::User* user : llvm::make_early_inc_range(local.users())) {
    if (auto* marker = llvm::dyn_cast<llvm::LifetimeIntrinsic>(user)) marker->eraseFromParent();
  }
  llvm::IRBuilder<> builder(&local);
  if (local.isStaticAlloca()) builder.SetInsertPoint(top.getNextNode()->getNextNode());
  const std::uint64_t link_space = std::max<std::uint64_t>(16, local.getAlign().value());
  llvm::Value* size =
      builder.CreateMul(builder.CreateZExtOrTrunc(local.getArraySize(), builder.getInt64Ty()),
                        builder.getInt64(local.getDataLayout().getTypeAllocSize(local.getAllocatedType())));
  llvm::Value* frame =
      call_device(builder, "push_frame", builder.getPtrTy(),
                  {builder.CreateLoad(builder.getPtrTy(), &top),
                   builder.CreateAdd(size, builder.getInt64(link_space)), builder.getInt64(link_space)});
  builder.CreateStore(frame, &top);
  local.replaceAllUsesWith(builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), frame, link_space));
  local.eraseFromParent();
}

void pop_frames(llvm::Instruction& before, llvm::AllocaInst& top, llvm::Value* until) {
  llvm::IRBuilder<> builder(&before);
  call_device(builder, "pop_frames", builder.getVoidTy(),
              {builder.CreateLoad(builder.getPtrTy(), &top), until});
  builder.CreateStore(until, &top);
}

bool is_intrinsic(const llvm::Instruction& instruction, llvm::Intrinsic::ID id) {
  const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  return intrinsic != nullptr && intrinsic->getIntrinsicID() == id;
}

void move_locals(llvm::Function& function, const std::vector<llvm::AllocaInst*>& moved) {
  const bool saves_stack =
      llvm::any_of(llvm::instructions(function), [](const llvm::Instruction& instruction) {
        return is_intrinsic(instruction, llvm::Intrinsic::stacksave);
      });
  if (moved.empty() && !saves_stack) return;

  llvm::IRBuilder<> builder(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  llvm::Constant* none = llvm::Constant::getNullValue(builder.getPtrTy());
  llvm::AllocaInst* top = builder.CreateAlloca(builder.getPtrTy());
  builder.CreateStore(none, top);
  for (llvm::AllocaInst* local : moved) move_to_heap(*local, *top);

  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (llvm::isa<llvm::ReturnInst>(instruction)) {
      pop_frames(instruction, *top, none);
    } else if (is_intrinsic(instruction, llvm::Intrinsic::stackrestore)) {
      pop_frames(instruction, *top, instruction.getOperand(0));
      instruction.eraseFromParent();
    } else if (is_intrinsic(instruction, llvm::Intrinsic::stacksave)) {
      builder.SetInsertPoint(&instruction);
      instruction.replaceAllUsesWith(builder.CreateLoad(builder.getPtrTy(), top));
      instruction.eraseFromParent();
    }
  }
}

}  // namespace

void move_large_locals(Job& job) {
  const auto recursive = recursive_functions(job.module);
  const bool items_talk = llvm::any_of(job.module, [](const llvm::Function& function) {
    return llvm::any_of(llvm::instructions(function), hears_from_others);
  });
  for (llvm::Function& function : job.module) {
    if (function.isDeclaration()) continue;
    const std::uint64_t room = recursive.contains(&function) ? largest_recursive_frame : largest_frame;
    move_locals(function, choose_locals(function, room, items_talk));
  }
}

void guard_recursion(Job& job) {
  const auto recursive = recursive_functions(job.module);
  if (recursive.empty()) return;
  // Frames are not final yet: allow for spilled registers, and for inlining that repeats locals.
  std::uint64_t margin = 4096;
  for (llvm::Function& function : job.module) {
    for (const llvm::AllocaInst* local : locals_of(function)) margin += 2 * size_of(*local);
    if (!recursive.contains(&function)) continue;
    llvm::Instruction& first = *function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
    llvm::IRBuilder<> builder(&first);
    llvm::Value* stack =
        builder.CreatePtrToInt(builder.CreateAlloca(builder.getInt8Ty()), builder.getInt64Ty());
    call_device(builder, "check_stack", builder.getVoidTy(), {stack, site_of(job, first)});
  }
  job.kernel.needs.stack_margin = margin;
}

}  // namespace ferry::compiler
