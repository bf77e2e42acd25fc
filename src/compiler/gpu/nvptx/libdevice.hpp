// NVIDIA's mathematical library.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace llvm {
class Module;
}

namespace ferry::compiler {

/// Rewrites libm's calls, and the operations that NVPTX lacks or does inexactly, as calls of __nv_ functions.
/// Links those from `bitcode`, unless it is empty.
void call_libdevice(llvm::Module& module, llvm::StringRef bitcode);

}  // namespace ferry::compiler
