// Rewrites what x86-64 code may hold and a GPU lacks. `gpu` and `emulated` share the result.
#pragma once

#include <functional>

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// Runs on unoptimised IR that already has the NVPTX triple, and whose indirect calls have become direct.
/// `item` is `void(i64 index, ptr arguments)`. A pass that adds calls to the support library then calls
/// `link_support`, which brings in their bodies. What a pass cannot rewrite it leaves, to be refused.
void legalise(llvm::Function& item, const std::function<void()>& link_support);

/// Runs after optimisation, which can make operations that NVPTX cannot select.
void legalise_optimised(llvm::Module& module, const std::function<void()>& link_support);

}  // namespace ferry::compiler
