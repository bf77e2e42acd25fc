#include "compiler/cpu/prepare/hazards.hpp"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/cpu/prepare/cold_paths.hpp"
#include "compiler/cpu/prepare/stays_scalar.hpp"
#include "compiler/library/calls.hpp"

namespace ferry::compiler::cpu {
namespace {

[[noreturn]] void refuse(const llvm::Instruction& instruction, const std::string& deed) {
  throw StaysScalar{located(instruction, deed)};
}

bool is_thread_local(const llvm::Value* value) {
  if (const auto* global = llvm::dyn_cast<llvm::GlobalValue>(value)) return global->isThreadLocal();
  const auto* expression = llvm::dyn_cast<llvm::ConstantExpr>(value);
  return expression != nullptr && llvm::any_of(expression->operand_values(), is_thread_local);
}

bool is_harmless(const llvm::CallBase& call) {
  const llvm::StringRef name = library_callee(call);
  if (call.isInlineAsm() || name.starts_with("llvm.x86.")) return call.doesNotAccessMemory();
  if (name.empty() || name == "pthread_self") return false;
  if (is_arithmetic(call) || is_allocation(call) || is_deallocation(call) || is_hint(call)) return true;
  if (llvm::isa<llvm::VAStartInst, llvm::VAEndInst, llvm::VACopyInst>(call)) return true;
  if (name == "realloc" || name == "aligned_alloc") return true;
  const llvm::MemoryEffects effects = call.getMemoryEffects().getWithoutLoc(llvm::IRMemLocation::ErrnoMem);
  return effects.onlyReadsMemory() || effects.onlyAccessesArgPointees();
}

void check_call(const llvm::CallBase& call) {
  if (is_errno_address(call)) refuse(call, "uses errno");
  if (is_static_guard(call)) refuse(call, "initialises a static variable");
  const llvm::Function* callee = call.getCalledFunction();
  if (callee != nullptr && !callee->isDeclaration()) return;
  if (call.hasFnAttr(llvm::Attribute::ReturnsTwice) || !is_harmless(call)) {
    refuse(call, "calls " + describe_callee(call) + ", which may lock or keep state for the thread");
  }
}

void check_anywhere(const llvm::Instruction& instruction, bool may_repeat) {
  if (llvm::any_of(instruction.operand_values(), is_thread_local)) {
    refuse(instruction, "uses a thread-local variable");
  }
  const bool sees_other_threads =
      (instruction.isAtomic() || instruction.isVolatile()) && !instruction.use_empty();
  if (may_repeat && sees_other_threads && !is_guard_test(instruction)) {
    refuse(instruction,
           "reads an atomic or volatile variable in a loop, and may be waiting for another item");
  }
  if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) check_call(*call);
}

void check_in_body(const llvm::Instruction& instruction) {
  if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
    if (!llvm::isa<llvm::CallInst>(call) || (call->mayThrow() && !is_arithmetic(*call))) {
      refuse(instruction, "calls " + describe_callee(*call) + ", which may throw");
    }
  }

  const auto* array = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
  if (array != nullptr && !array->isStaticAlloca()) refuse(instruction, "passes on a variable-length array");
}

}  // namespace

void refuse_hazards(llvm::Function& body) {
  llvm::SetVector<llvm::Function*> functions;
  functions.insert(&body);
  for (std::size_t next = 0; next < functions.size(); ++next) {
    llvm::Function* function = functions[next];
    const BlockSet returning = find_returning_blocks(*function);
    BlockSet in_cycles;
    for (auto part = llvm::scc_begin(function); !part.isAtEnd(); ++part) {
      if (part.hasCycle()) in_cycles.insert_range(*part);
    }
    for (llvm::BasicBlock* block : returning) {
      for (llvm::Instruction& instruction : *block) {
        check_anywhere(instruction, function != &body || in_cycles.contains(block));
        if (function == &body) check_in_body(instruction);
        auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
        llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
        if (callee != nullptr && !callee->isDeclaration()) functions.insert(callee);
      }
    }
  }
}

}  // namespace ferry::compiler::cpu
