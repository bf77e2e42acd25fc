// A sine and a cosine of one angle share most of their work.
#pragma once

namespace llvm {
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// Makes one call of each such pair in a block.
void join_sine_pairs(llvm::Module& module);

}  // namespace ferry::compiler
