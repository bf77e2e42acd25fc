#include "compiler/ir/masked_loads.hpp"

#include <memory>
#include <vector>

#include <llvm/ADT/Any.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/IR/ValueHandle.h>

namespace ferry::compiler {
namespace {

constexpr llvm::StringLiteral faulty_pass = "InstCombinePass";

/// The pass turns AVX's own masked loads into LLVM's as it goes.
bool is_masked_load(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  return call != nullptr && (call->getIntrinsicID() == llvm::Intrinsic::masked_load ||
                             call->getCalledFunction()->getName().contains(".maskload."));
}

}  // namespace

void keep_masked_loads_in_place(llvm::PassInstrumentationCallbacks& instrumentation) {
  const auto users = std::make_shared<std::vector<llvm::WeakVH>>();
  instrumentation.registerBeforeNonSkippedPassCallback([users](llvm::StringRef pass, const llvm::Any& unit) {
    if (pass != faulty_pass) return;
    auto& function = const_cast<llvm::Function&>(*llvm::any_cast<const llvm::Function*>(unit));
    for (llvm::Instruction& load : llvm::instructions(function)) {
      if (!is_masked_load(load) || load.use_empty()) continue;
      llvm::Function* use =
          llvm::Intrinsic::getOrInsertDeclaration(function.getParent(), llvm::Intrinsic::fake_use);
      users->emplace_back(llvm::IRBuilder<>(load.getNextNode()).CreateCall(use, {&load}));
    }
  });
  instrumentation.registerAfterPassCallback(
      [users](llvm::StringRef pass, const llvm::Any&, const llvm::PreservedAnalyses&) {
        if (pass != faulty_pass) return;
        for (llvm::Value* user : *users) {
          if (user != nullptr) llvm::cast<llvm::Instruction>(user)->eraseFromParent();
        }
        users->clear();
      });
}

}  // namespace ferry::compiler
