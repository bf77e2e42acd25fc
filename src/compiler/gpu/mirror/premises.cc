#include "compiler/gpu/mirror/premises.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/CFG.h>

#include "compiler/ir/bitcode.hpp"

namespace ferry::compiler {
namespace {

using abi::Range;

/// A thread that waits for another must learn if that one has stopped, and only a check tells it.
bool may_stop(const Job& job) {
  const llvm::StringSet<> device = defined_names(job.libraries.device);
  return llvm::any_of(job.module, [&](const llvm::Function& function) {
    const llvm::StringRef name = function.getName();
    return !function.use_empty() &&
           (!function.isDeclaration() || (device.contains(name) && name != "ferry_device_read_ahead"));
  });
}

/// Tells the loads that a store may come before.
class Stores {
 public:
  explicit Stores(llvm::ArrayRef<Access> accesses) {
    for (const Access& access : accesses) {
      if (!access.writes) continue;
      const llvm::BasicBlock* block = access.instruction().getParent();
      first_.try_emplace(block, &access.instruction());
      for (const llvm::BasicBlock* next : llvm::successors(block))
        for ([[maybe_unused]] const llvm::BasicBlock* later : llvm::depth_first_ext(next, later_)) continue;
    }
  }

  bool may_precede(const llvm::Instruction& load) const {
    const llvm::Instruction* first = first_.lookup(load.getParent());
    return later_.contains(load.getParent()) || (first != nullptr && first->comesBefore(&load));
  }

 private:
  llvm::DenseMap<const llvm::BasicBlock*, const llvm::Instruction*> first_;
  llvm::df_iterator_default_set<const llvm::BasicBlock*> later_;
};

void mark_unwritten(abi::Kernel& kernel, const std::vector<abi::Interval>& extents,
                    llvm::ArrayRef<Access> accesses, const KnownRanges& known) {
  const std::vector<Range>& ranges = kernel.recipe.ranges;
  const Stores stores(accesses);
  for (const Access& access : accesses) {
    auto* load = llvm::dyn_cast<llvm::LoadInst>(&access.instruction());
    if (load == nullptr || !load->isSimple() || !stores.may_precede(*load)) continue;
    const auto number =
        static_cast<std::uint32_t>(llvm::find(ranges, known.at(access.pointer)) - ranges.begin());
    const bool is_written = llvm::any_of(llvm::zip(ranges, extents), [&](const auto& other) {
      const auto& [range, extent] = other;
      return range.use == Range::written && extent.begin < extents[number].end &&
             extents[number].begin < extent.end;
    });
    if (is_written) continue;
    if (!llvm::is_contained(kernel.premises.unwritten, number)) kernel.premises.unwritten.push_back(number);
    load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(load->getContext(), {}));
  }
}

}  // namespace

KnownRanges bound_every_access(Job& job, const RangeFinder& finder, llvm::ArrayRef<Access> accesses) {
  const abi::Hints& hints = job.kernel.hints;
  if (!job.request.try_premises || !hints.specialise || hints.check_everything || hints.misaligned ||
      !hints.unfetchable.empty())
    return {};
  abi::Kernel draft{.recipe = {.ranges = job.kernel.recipe.ranges}};
  const auto add = [&](const Range& range) {
    if (!llvm::is_contained(draft.recipe.ranges, range)) draft.recipe.ranges.push_back(range);
  };
  KnownRanges known;
  for (const Access& access : accesses) {
    const llvm::Instruction& instruction = access.instruction();
    if (instruction.isVolatile() || (instruction.isAtomic() && may_stop(job))) return {};
    std::optional<Range> range = finder.find(access, draft.premises.index_arrays);
    if (!range) return {};
    add(known[access.pointer] = *range);
    if (llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction)) {
      range->use = Range::atomic;
      add(*range);
    }
  }
  const std::optional<std::vector<abi::Interval>> extents = job.request.try_premises(draft, job.words);
  if (!extents) return {};
  mark_unwritten(draft, *extents, accesses, known);
  job.kernel.recipe.ranges = std::move(draft.recipe.ranges);
  job.kernel.premises = std::move(draft.premises);
  return known;
}

}  // namespace ferry::compiler
