// In a kernel with many checked accesses the checks are calls, because each inline one adds a way out of
// every loop around it, and several of LLVM's passes take time that grows with the square of those.
#pragma once

namespace llvm {
class Module;
}  // namespace llvm

namespace ferry::compiler {

inline constexpr unsigned max_inline_checks = 300;

/// Of the checks that translate_accesses left as calls, inlines those in the deepest loops.
void inline_hot_checks(llvm::Module& module);

}  // namespace ferry::compiler
