// libmvec misses some results that are exact, and that programs count on, as in `(int)log10(1000)`.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace llvm {
class CallInst;
}

namespace ferry::compiler {

/// If `name` is log10, exp10 or cbrt, or its float form, corrects the call's result for powers of ten and
/// cubes.
void keep_exact_values(llvm::CallInst& call, llvm::StringRef name);

}  // namespace ferry::compiler
