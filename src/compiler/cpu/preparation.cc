#include "compiler/cpu/preparation.hpp"

#include "compiler/cpu/analyse/canonical_form.hpp"
#include "compiler/cpu/prepare/cold_paths.hpp"
#include "compiler/cpu/prepare/common_cases.hpp"
#include "compiler/cpu/prepare/flatten.hpp"
#include "compiler/cpu/prepare/hazards.hpp"
#include "compiler/cpu/prepare/long_products.hpp"
#include "compiler/cpu/prepare/scratch.hpp"
#include "compiler/ir/passes.hpp"
#include "compiler/library/pinned_math.hpp"

namespace ferry::compiler::cpu {
namespace {

void split_products(Preparation& work) {
  if (work.unit.bits > 128) split_long_products(work.body);
}

void cut_rare_paths(Preparation& work) {
  work.restart_note = cut_cold_paths(work.body, work.item, /*must_restart=*/work.has_scratch, &work.machine);
  run_passes(work.body, work.machine, "adce");
}

constexpr Pass<Preparation> passes[] = {
    {"flatten", [](Preparation& work) { flatten(work.body, work.machine); }},
    {"common-cases", [](Preparation& work) { expand_common_cases(work.body, work.unit); }},
    {"pin-mathematics", [](Preparation& work) { pin_mathematics(work.body); }},
    {"long-products", split_products},
    {"scratch", [](Preparation& work) { work.has_scratch = move_scratch_to_stack(work.body); }},
    {"cold-paths", cut_rare_paths},
    {"hazards", [](Preparation& work) { refuse_hazards(work.body); }},
    {"canonical-form", [](Preparation& work) { make_canonical(work.body, work.machine); }},
};

}  // namespace

constinit const std::span<const Pass<Preparation>> preparing_passes = passes;

}  // namespace ferry::compiler::cpu
