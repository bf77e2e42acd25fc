#include "compiler/gpu/mirror/premises.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/MDBuilder.h>

#include "compiler/gpu/mirror/long_rows.hpp"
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

/// Tells the optimiser what the ranges of this launch show, and adds the premises for that.
class Marker {
 public:
  Marker(abi::Kernel& kernel, const std::vector<abi::Interval>& extents, const KnownRanges& known)
      : kernel_(kernel), extents_(extents), known_(known) {}

  void mark_unwritten(llvm::ArrayRef<Access> accesses) {
    const Stores stores(accesses);
    for (const Access& access : accesses) {
      auto* load = llvm::dyn_cast<llvm::LoadInst>(&access.instruction());
      if (load != nullptr && load->isSimple() && stores.may_precede(*load) && assume_apart(access))
        load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(load->getContext(), {}));
    }
  }

  /// Stores to the fields of one element can then be joined, though others come between them.
  void mark_separate_stores(llvm::ArrayRef<Access> accesses) {
    std::map<abi::Expression, std::vector<const Access*>> by_array;
    for (const Access& access : accesses) {
      const auto* store = llvm::dyn_cast<llvm::StoreInst>(&access.instruction());
      if (store != nullptr && store->isSimple())
        by_array[known_.at(access.pointer).anchor()].push_back(&access);
    }
    const auto has_fields = [&](const auto& array) {
      return number_of(*array.second.front()) != number_of(*array.second.back());
    };
    if (by_array.size() < 2 || llvm::none_of(by_array, has_fields)) return;
    llvm::LLVMContext& context = accesses.front().instruction().getContext();
    llvm::MDBuilder builder(context);
    llvm::MDNode* domain = builder.createAnonymousAliasScopeDomain();
    llvm::SmallVector<llvm::Metadata*> earlier;
    for (const auto& [anchor, stores] : by_array) {
      llvm::MDNode* scope = builder.createAnonymousAliasScope(domain);
      for (const Access* store : stores) {
        if (!assume_apart(*store)) continue;
        store->instruction().setMetadata(llvm::LLVMContext::MD_alias_scope,
                                         llvm::MDNode::get(context, scope));
        store->instruction().setMetadata(llvm::LLVMContext::MD_noalias, llvm::MDNode::get(context, earlier));
      }
      earlier.push_back(scope);
    }
  }

  void mark_long_rows(llvm::ArrayRef<Access> accesses, std::uint64_t items) const {
    constexpr std::uint64_t least_length = 32;
    for (const Access& access : accesses) {
      auto* load = llvm::dyn_cast<llvm::LoadInst>(&access.instruction());
      const abi::Interval extent = extents_[number_of(access)];
      if (load != nullptr &&
          (extent.end - extent.begin) / items >= least_length * known_.at(access.pointer).size)
        mark_long_row(*load);
    }
  }

 private:
  std::uint32_t number_of(const Access& access) const {
    return llvm::find(kernel_.recipe.ranges, known_.at(access.pointer)) - kernel_.recipe.ranges.begin();
  }

  bool assume_apart(const Access& access) {
    const std::uint32_t number = number_of(access);
    if (!abi::is_apart(kernel_.recipe.ranges, extents_, number)) return false;
    if (!llvm::is_contained(kernel_.premises.apart, number)) kernel_.premises.apart.push_back(number);
    return true;
  }

  abi::Kernel& kernel_;
  const std::vector<abi::Interval>& extents_;
  const KnownRanges& known_;
};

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
  Marker marker(draft, *extents, known);
  marker.mark_unwritten(accesses);
  marker.mark_separate_stores(accesses);
  marker.mark_long_rows(accesses, job.request.items);
  job.kernel.recipe.ranges = std::move(draft.recipe.ranges);
  job.kernel.premises = std::move(draft.premises);
  return known;
}

}  // namespace ferry::compiler
