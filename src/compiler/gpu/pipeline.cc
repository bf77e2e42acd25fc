#include "compiler/gpu/pipeline.hpp"

#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/DebugInfo.h>

#include "compiler/gpu/device_support.hpp"
#include "compiler/gpu/legalise/builtins.hpp"
#include "compiler/gpu/legalise/computed_gotos.hpp"
#include "compiler/gpu/legalise/ending_calls.hpp"
#include "compiler/gpu/legalise/exceptions.hpp"
#include "compiler/gpu/legalise/library_state.hpp"
#include "compiler/gpu/legalise/raise_early.hpp"
#include "compiler/gpu/legalise/wide_integers.hpp"
#include "compiler/gpu/legalise/x86/inline_assembly.hpp"
#include "compiler/gpu/legalise/x86/intrinsics.hpp"
#include "compiler/gpu/legalise/x86/long_double.hpp"
#include "compiler/gpu/legalise/x86/long_double_type.hpp"
#include "compiler/gpu/legalise/x86/mismatched_calls.hpp"
#include "compiler/gpu/legalise/x86/narrow_conversions.hpp"
#include "compiler/gpu/legalise/x86/variadic_calls.hpp"
#include "compiler/gpu/mirror/alignment.hpp"
#include "compiler/gpu/mirror/long_rows.hpp"
#include "compiler/gpu/mirror/translate.hpp"
#include "compiler/gpu/stops/device_calls.hpp"
#include "compiler/gpu/stops/divisions.hpp"
#include "compiler/gpu/stops/needless_stops.hpp"
#include "compiler/gpu/stops/refusals.hpp"
#include "compiler/gpu/stops/stack_frames.hpp"
#include "compiler/gpu/stops/waiting_loops.hpp"
#include "compiler/gpu/tune/early_loads.hpp"
#include "compiler/gpu/tune/light_items.hpp"
#include "compiler/gpu/tune/orderings.hpp"
#include "compiler/gpu/tune/recursion.hpp"
#include "compiler/gpu/tune/small_arrays.hpp"
#include "compiler/ir/passes.hpp"
#include "compiler/item/address_table.hpp"
#include "compiler/item/argument_words.hpp"
#include "compiler/item/assumptions.hpp"
#include "compiler/item/thread_needs.hpp"
#include "compiler/library/gpu_mathematics.hpp"
#include "compiler/specialise/dispatch.hpp"
#include "compiler/specialise/frozen_marks.hpp"

namespace ferry::compiler {
namespace {

/// Brings in the bodies of what passes have added calls to. An indirect call with no known target stops the
/// item, and the host compiles again with that target among the hints.
void link_support(Job& job) {
  job.importer.complete();
  dispatch_indirect_calls(job, [&](llvm::CallBase& call) {
    replace_with_stop(call, abi::StopReason::absent_target, site_of(job, call), call.getCalledOperand());
  });
  assume_kernel(job);
}

/// An index that fits an int stays linear when the code narrows it, and divides faster.
void assume_few_items(Job& job) {
  if (!job.kernel.hints.specialise || job.request.items > INT32_MAX) return;
  job.kernel.recipe.most_items = INT32_MAX;
  job.item->addParamAttr(0, llvm::Attribute::get(job.module.getContext(), llvm::Attribute::Range,
                                                 llvm::ConstantRange({64, 0}, {64, INT32_MAX})));
}

void optimise(Job& job) {
  const auto run_usual_passes = [&] {
    run_passes(job.module, job.machine, "default<O3>", {.unroll = true, .keep_ranges = true});
  };
  run_usual_passes();
  flatten_recursion(job, run_usual_passes);
  if (rejoin_indices(*job.item)) run_passes(*job.item, job.machine, "instcombine<no-verify-fixpoint>");
  remove_frozen_marks(job.module);
  job.importer.prune({job.item});
}

void lower_long_double(Job& job) {
  while (call_extended_operations(job.module)) link_support(job);
}

/// What a pass cannot rewrite it leaves, to be refused.
constexpr Pass<Job> legalising[] = {
    {"link-support", link_support},
    {"mismatched-calls", on_module<adapt_mismatched_calls>},
    {"ending-calls", on_module<raise_at_ending_calls>},
    {"exceptions", on_module<lower_exceptions>},
    {"once-variables", on_module<move_once_variables>},
    {"gamma-sign", on_item<move_gamma_sign>},
    {"link-support", link_support},
    {"builtins", on_module<lower_builtins>},
    {"raise-early", on_module<raise_early>},
    {"computed-gotos", on_module<lower_computed_gotos>},
    {"inline-assembly", on_module<lower_inline_assembly>},
    {"x86-intrinsics", on_module<lower_x86_intrinsics>},
    {"variadic-calls", on_module<lower_variadic_calls>},
    {"narrow-conversions", on_module<wrap_narrow_conversions>},
    {"errno", on_item<report_mathematical_errors>},
    {"expose-mathematics", on_module<expose_mathematics>},
    {"library-state", on_item<provide_library_state>},
    {"link-support", link_support},
    {"refuse-calls", [](Job& job) { refuse_unsupported(job, /*finally=*/false); }},
    {"instrument", [](Job& job) { job.target.instrument(job); }},
    {"seal", seal},
    {"few-items", assume_few_items},
    {"optimise", optimise},
};

constexpr Pass<Job> lowering[] = {
    {"thread-variables", [](Job& job) { settle_thread_variables(job); }},
    // The optimiser folds some of these operations, and makes others.
    {"long-double", lower_long_double},
    {"wide-integers", on_module<lower_wide_integers>},
    {"link-support", link_support},
    {"long-double-type", on_module<erase_long_double_type>},
    {"refuse-rest", [](Job& job) { refuse_unsupported(job, /*finally=*/true); }},
    {"seal", seal},
    {"needless-stops", remove_needless_stops},
    {"check-divisions", check_divisions},
    {"small-arrays", unroll_over_small_arrays},
    {"large-locals", move_large_locals},
    {"light-items", pace_light_items},
    {"waiting-loops", watch_waiting_loops},
    {"relax-orderings", on_module<relax_orderings>},
    {"packed-fields", align_packed_fields},
    {"translate", translate_accesses},
    {"long-rows", unroll_long_rows},
    {"neighbours", align_neighbours},
    {"narrow-divisions", narrow_divisions},
    {"reading-loops", mark_reading_loops},
    {"recursion", guard_recursion},
    {"argument-words", lower_words},
    {"address-table", bind_places},
    {"strip-lines", [](Job& job) { llvm::StripDebugInfo(job.module); }},
    {"device-support", link_device_support},
};

}  // namespace

constinit const std::span<const Pass<Job>> gpu_legalising_passes = legalising;
constinit const std::span<const Pass<Job>> gpu_lowering_passes = lowering;

void compile_for_gpu(Job& job) {
  job.run(legalising);
  job.show("3-optimised");
  job.run(lowering);
  job.show("4-lowered");
  job.target.generate(job);
}

}  // namespace ferry::compiler
