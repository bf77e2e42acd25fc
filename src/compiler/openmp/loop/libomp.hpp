// How Clang's code calls libomp. The functions are declared in LLVM's openmp/runtime/src/kmp.h.
#pragma once

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace ferry::compiler::openmp {

/// Empty unless the value is a direct call.
inline llvm::StringRef callee_name(const llvm::Value* value) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(value);
  const auto* callee = call != nullptr ? llvm::dyn_cast<llvm::Function>(call->getCalledOperand()) : nullptr;
  return callee != nullptr ? callee->getName() : "";
}

/// What follows `__kmpc_` in the callee's name, or empty.
inline llvm::StringRef construct_of(const llvm::Value* value) {
  llvm::StringRef name = callee_name(value);
  return name.consume_front("__kmpc_") ? name : "";
}

/// Calls whose construct begins so.
inline std::vector<llvm::CallBase*> find_constructs(llvm::Function& function, llvm::StringRef prefix = "") {
  std::vector<llvm::CallBase*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    const llvm::StringRef name = construct_of(&instruction);
    if (!name.empty() && name.starts_with(prefix)) calls.push_back(llvm::cast<llvm::CallBase>(&instruction));
  }
  return calls;
}

/// Calls a function of libomp, libferry or the C library that does not throw.
inline llvm::CallInst* call_runtime(llvm::IRBuilder<>& builder, llvm::StringRef name, llvm::Type* result,
                                    llvm::ArrayRef<llvm::Value*> arguments = {}) {
  const auto types = llvm::map_to_vector(arguments, std::mem_fn(&llvm::Value::getType));
  llvm::CallInst* call = builder.CreateCall(builder.GetInsertBlock()->getModule()->getOrInsertFunction(
                                                name, llvm::FunctionType::get(result, types, false)),
                                            arguments);
  call->setDoesNotThrow();
  return call;
}

/// A region's code. Its first two parameters point to the thread's numbers.
inline bool is_outlined(const llvm::Function& function) {
  return function.getName().contains(".omp_outlined") && !function.getName().contains(".omp.") &&
         function.arg_size() >= 2;
}

/// fork_call and fork_teams take (location, count, region, the region's other arguments...).
inline constexpr unsigned first_captured = 3;
inline llvm::Function* forked_region(const llvm::Value* value) {
  if (construct_of(value) != "fork_call" && construct_of(value) != "fork_teams") return nullptr;
  return llvm::dyn_cast<llvm::Function>(llvm::cast<llvm::CallBase>(value)->getArgOperand(2));
}

/// reduce and reduce_nowait take (location, thread, count, size, list, combiner, lock). The combiner takes
/// two such lists, each of which has the variables' addresses, and the length after an array of variable one.
inline llvm::Value* list_of(const llvm::CallBase& reduce) { return reduce.getArgOperand(4); }
inline llvm::Function* combiner_of(const llvm::CallBase& reduce) {
  return llvm::cast<llvm::Function>(reduce.getArgOperand(5));
}

/// The stores that fill the list, in its order.
inline std::vector<llvm::StoreInst*> entries_of(llvm::CallBase& reduce) {
  std::vector<llvm::StoreInst*> entries;
  for (llvm::Instruction& instruction : *reduce.getParent()) {
    auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    if (store != nullptr && store->getPointerOperand()->stripInBoundsOffsets() == list_of(reduce))
      entries.push_back(store);
  }
  return entries;
}

inline bool is_destructor(const llvm::Value* call) {
  return callee_name(call).ends_with("D2Ev") || callee_name(call).ends_with("D1Ev");
}

/// Thrown for a loop that must run as written. The reason completes "this loop runs on host threads: ".
struct Obstacle {
  std::string reason;
};

}  // namespace ferry::compiler::openmp
