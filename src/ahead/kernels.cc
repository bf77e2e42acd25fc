#include "ahead/kernels.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ahead/future_program.hpp"
#include "ferry/integrand.hpp"
#include "runtime/code/archive.hpp"
#include "runtime/code/linker.hpp"
#include "runtime/code/registry.hpp"
#include "runtime/code/toolchain.hpp"
#include "runtime/kernels/kernel_choice.hpp"
#include "runtime/kernels/precompiled.hpp"

namespace ferry::cli {
namespace {

using abi::InstructionSet;
using abi::Target;

constexpr std::uint64_t typical_items = 1 << 16;

bool assumes_anything(const abi::Kernel& kernel, Target target) {
  const bool has_limit = kernel.recipe.most_items != abi::Recipe().most_items;
  if (has_limit || (target != Target::cpu && kernel.needs.mirror)) return true;
  return !kernel.recipe.guards.empty() ||
         std::ranges::any_of(kernel.recipe.steps, [](const abi::Step& step) { return step.size != 0; });
}

/// The bodies of <ferry/detail/tiles.hpp>.
bool is_only_for_gpu(const std::string& body) {
  return body.starts_with("_ZN5ferry6detail8run_lane") || body.starts_with("_ZN5ferry6detail13run_card_item");
}

std::set<std::string> refusals_of(const abi::Kernel& kernel) {
  std::set<std::string> refusals;
  for (const abi::Site& site : kernel.sites) {
    if (!site.refusal.empty()) refusals.insert(site.refusal);
  }
  return refusals;
}

class Precompiler {
 public:
  explicit Precompiler(const abi::ObjectDraft& draft) : draft_(draft), program_(draft, library_) {}

  void add(std::uint32_t loop, Target target) {
    if (target != Target::cpu) return add(loop, target, InstructionSet::sse2);
    if (is_only_for_gpu(draft_.symbols[draft_.loops[loop].body].name)) return;
    for (const auto& [instructions, name] : {std::pair{InstructionSet::avx512, "AVX-512"},
                                             {InstructionSet::avx2, "AVX2"},
                                             {InstructionSet::sse2, "SSE2"}}) {
      try {
        add(loop, target, instructions);
      } catch (const Error& error) {
        // The code may use intrinsics that this level lacks. The object's native code still runs the loop.
        if (error.cause() != Cause::internal) throw;
        result_.notes.insert(fmt::format("a loop has no kernel for {}: {}", name, error.what()));
      }
    }
  }

  Kernels finish() {
    result_.bytes = runtime::to_bytes(stored_);
    std::erase_if(result_.possible_refusals, [&](const auto& one) { return result_.refusals.contains(one); });
    return std::move(result_);
  }

 private:
  void add(std::uint32_t loop, Target target, InstructionSet instructions) {
    abi::KernelRequest request;
    request.target = target;
    request.instructions = instructions;
    request.items = typical_items;
    request.body = {draft_.unit_hash, draft_.loops[loop].body, {}};
    request.columns = draft_.loops[loop].columns;
    program_.read(0, &request.context, sizeof request.context);
    for (std::size_t k = 0; k < request.columns.size(); ++k) {
      program_.read(k + 1, static_cast<void*>(&request.columns[k].data), sizeof(void*));
    }
    request.hints.guess_targets = true;

    const abi::Kernel specialised = compile(request);
    store(loop, request, specialised);
    if (std::set<std::string> refusals = refusals_of(specialised); !refusals.empty()) {
      result_.possible_refusals.merge(refusals);
      abi::KernelRequest without_guesses = request;
      without_guesses.hints.guess_targets = false;
      result_.refusals.merge(refusals_of(compile(without_guesses)));
    }
    if (!assumes_anything(specialised, target)) return;
    request.hints.specialise = false;
    request.hints.check_everything = true;
    if (target != Target::cpu) request.hints.targets = library_targets();
    store(loop, request, compile(request));
  }

  /// An integral inside an item reaches the library's full method through a pointer.
  std::vector<abi::SymbolId> library_targets() const {
    const bool integrates = std::ranges::any_of(draft_.symbols, [](const abi::ObjectDraft::Symbol& symbol) {
      return symbol.name.find("integrate_serially") != std::string::npos;
    });
    if (!integrates) return {};
    return {*library_.definition_at(reinterpret_cast<abi::Address>(detail::integrate_serially))};
  }

  abi::Kernel compile(abi::KernelRequest request) const {
    runtime::dump_stages(request, draft_.unit_hash);
    return runtime::run_compiler(request, program_);
  }

  /// Only a weak or exported definition can give way to another that means something else.
  bool may_change(const abi::Link& link) const {
    return link.definition && link.use.name.empty() && link.use.unit == draft_.unit_hash &&
           (link.use.index & abi::callers_copy) == 0 && draft_.symbols[link.use.index].is_defined &&
           draft_.symbols[link.use.index].kind != abi::SymbolKind::definition;
  }

  void store(std::uint32_t loop, const abi::KernelRequest& request, abi::Kernel kernel) {
    if (!kernel.x86.empty()) kernel.x86 = runtime::Linker({"-s"}).link(kernel.x86);
    std::erase_if(kernel.recipe.links, [&](const abi::Link& link) { return !may_change(link); });
    runtime::rename_unit(kernel, draft_.unit_hash, {});
    stored_.push_back({loop, request.target, request.instructions, std::move(kernel)});
  }

  const abi::ObjectDraft& draft_;
  const abi::Program& library_ = runtime::Registry::instance();
  FutureProgram program_;
  std::vector<runtime::StoredKernel> stored_;
  Kernels result_;
};

}  // namespace

Kernels precompile(const abi::ObjectDraft& draft, const std::vector<abi::Target>& targets) {
  Precompiler precompiler(draft);
  for (std::uint32_t loop = 0; loop < draft.loops.size(); ++loop) {
    for (const Target target : targets) precompiler.add(loop, target);
  }
  return precompiler.finish();
}

}  // namespace ferry::cli
