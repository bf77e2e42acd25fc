#include "compiler/gpu/emulated/trace.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/gpu/stops/device_calls.hpp"
#include "compiler/ir/rewriting.hpp"
#include "compiler/ir/source_lines.hpp"
#include "compiler/item/accesses.hpp"
#include "interface/trace.hpp"

namespace ferry::compiler {
namespace {

using abi::Event;

/// The runtime keeps nothing but the address, so the call leaves the optimiser its knowledge of memory.
void report(llvm::Instruction& before, Event event, llvm::Value* pointer = nullptr,
            llvm::Value* size = nullptr, llvm::Value* site = nullptr) {
  llvm::IRBuilder<> builder(&before);
  llvm::Type* word = builder.getInt64Ty();
  llvm::CallInst* call =
      call_device(builder, "trace", builder.getVoidTy(),
                  {builder.getInt32(static_cast<std::uint32_t>(event)),
                   pointer != nullptr ? builder.CreatePtrToInt(pointer, word) : builder.getInt64(0),
                   size != nullptr ? builder.CreateZExt(size, word) : builder.getInt64(0),
                   site != nullptr ? site : builder.getInt32(0)});
  call->setOnlyAccessesInaccessibleMemory();
}

/// Columns, locals and constants cannot be raced on.
bool may_be_shared(const llvm::Value& pointer) {
  const llvm::Value* object = llvm::getUnderlyingObject(&pointer, 0);
  const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(object);
  return pointer.getType()->getPointerAddressSpace() == 0 && !llvm::isa<llvm::AllocaInst>(object) &&
         (variable == nullptr || !(variable->isConstant() || variable->isThreadLocal()));
}

/// Two stores that were merged into one have no line. The branch that chose between them has.
const llvm::Instruction& nearest_with_line(const llvm::Instruction* instruction) {
  const llvm::Instruction* at = instruction;
  for (int steps = 0; steps < 32 && at != nullptr; ++steps) {
    if (at->getDebugLoc() && at->getDebugLoc().getLine() != 0) return *at;
    const llvm::BasicBlock* block = at->getParent();
    at = at->getPrevNode();
    if (at == nullptr && !llvm::pred_empty(block)) at = (*llvm::pred_begin(block))->getTerminator();
  }
  return *instruction;
}

/// Null inside a library, where the line of the user's call says more.
llvm::Value* users_site(Job& job, const llvm::Instruction& instruction) {
  const llvm::Instruction& located = nearest_with_line(&instruction);
  for (const llvm::DILocation* frame = located.getDebugLoc(); frame != nullptr;
       frame = frame->getInlinedAt()) {
    if (is_users_code(*frame)) return site_of(job, located);
  }
  return nullptr;
}

void trace_atomic(llvm::Instruction& atomic) {
  llvm::Instruction& next = *atomic.getNextNode();
  if (llvm::isReleaseOrStronger(ordering_of(atomic))) report(atomic, Event::release);
  for (const Access& access : accesses_of(atomic)) {
    if (!may_be_shared(**access.pointer)) continue;
    if (atomic.hasAtomicLoad()) report(next, Event::atomic_read, *access.pointer);
    if (access.writes) report(next, Event::atomic_write, *access.pointer);
  }
  if (llvm::isAcquireOrStronger(ordering_of(atomic))) report(next, Event::acquire);
}

void trace_call(Job& job, llvm::CallInst& call) {
  const llvm::Function* callee = call.getCalledFunction();
  if (callee == nullptr || call.isMustTailCall()) return;
  llvm::Instruction& next = *call.getNextNode();
  if (callee->getName() == "__cxa_guard_acquire") {
    report(next, Event::atomic_read, call.getArgOperand(0));
    report(next, Event::acquire);
  } else if (callee->getName() == "__cxa_guard_release" || callee->getName() == "__cxa_guard_abort") {
    report(call, Event::release);
    report(call, Event::atomic_write, call.getArgOperand(0));
  } else if (llvm::Value* site = callee->isDeclaration() ? nullptr : users_site(job, call)) {
    report(call, Event::enter, nullptr, nullptr, site);
    report(next, Event::leave);
  }
}

void trace(Job& job, llvm::Instruction& instruction) {
  if (instruction.isAtomic()) return trace_atomic(instruction);
  for (const Access& access : accesses_of(instruction)) {
    if (!may_be_shared(**access.pointer)) continue;
    report(instruction, access.writes ? Event::write : Event::read, *access.pointer, access.size,
           users_site(job, instruction));
  }
  if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) trace_call(job, *call);
}

}  // namespace

void trace_accesses(Job& job) {
  std::vector<llvm::Instruction*> instructions;
  for (llvm::Function& function : job.module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) instructions.push_back(&instruction);
  }
  for (llvm::Instruction* instruction : instructions) trace(job, *instruction);
  report(*job.item->getEntryBlock().getFirstNonPHIOrDbgOrAlloca(), Event::item, nullptr, job.item->getArg(0));
}

void trace_allocations(llvm::Module& module) {
  llvm::Function* allocate = module.getFunction("ferry_device_allocate");
  if (allocate == nullptr) return;
  for (llvm::BasicBlock& block : *allocate) {
    if (auto* exit = llvm::dyn_cast<llvm::ReturnInst>(block.getTerminator()))
      report(*exit, Event::allocate, exit->getReturnValue(), allocate->getArg(0));
  }
}

}  // namespace ferry::compiler
