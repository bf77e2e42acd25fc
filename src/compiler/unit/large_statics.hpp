#pragma once

#include <llvm/IR/Module.h>

namespace ferry::compiler {

/// Aligns and pads each large static array to whole pages, and has the object announce them while it is
/// loaded (format/large_statics.hpp).
void announce_large_statics(llvm::Module& module);

}  // namespace ferry::compiler
