// Converting a real that an integer type cannot hold is undefined, yet programs seed and hash that way.
// x86-64 converts to a wide signed integer and keeps the low bits, where a GPU would saturate.
#pragma once

namespace llvm {
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// Makes conversions to unsigned and to small integers wrap as they do on the host.
void wrap_narrow_conversions(llvm::Module& module);

}  // namespace ferry::compiler
