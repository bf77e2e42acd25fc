// LLVM 22's InstCombine folds a select into a masked load by making a new load where the select is, even past
// a store to the same place: https://github.com/llvm/llvm-project/issues/215453
//
// It does so only if the select is the load's one user. So while that pass runs, each such load has another.
#pragma once

namespace llvm {
class PassInstrumentationCallbacks;
}

namespace ferry::compiler {

/// Covers every run of InstCombine in the pipelines that use `instrumentation`.
void keep_masked_loads_in_place(llvm::PassInstrumentationCallbacks& instrumentation);

}  // namespace ferry::compiler
