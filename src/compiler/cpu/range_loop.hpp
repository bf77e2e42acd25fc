// The kernel's entry point, `void(i64 begin, i64 end, ptr arguments)`.
#pragma once

namespace llvm {
class Function;
}

namespace ferry::compiler::cpu {

llvm::Function& build_scalar_loop(llvm::Function& item);

/// `group` is what widen gives, and is inlined. The last group is masked, so that every item gets the same
/// arithmetic. With `has_unmasked_copy`, the others run code of their own that knows that all lanes are on.
llvm::Function& build_vector_loop(llvm::Function& group, unsigned lanes, bool has_unmasked_copy);

}  // namespace ferry::compiler::cpu
