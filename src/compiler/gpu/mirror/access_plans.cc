#include "compiler/gpu/mirror/access_plans.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/gpu/mirror/alignment.hpp"
#include "compiler/gpu/mirror/premises.hpp"
#include "compiler/ir/passes.hpp"
#include "compiler/ir/rewriting.hpp"
#include "compiler/ir/source_lines.hpp"
#include "compiler/item/argument_words.hpp"
#include "format/windows.hpp"

namespace ferry::compiler {
namespace {

constexpr std::uint64_t largest_prefetch = 16 << 20;  // of a global variable

bool is_local_object(const llvm::Value& object) {
  if (const auto* parameter = llvm::dyn_cast<llvm::Argument>(&object)) return parameter->hasByValAttr();
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&object);
  const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return llvm::isa<llvm::AllocaInst>(object) ||
         (callee != nullptr && callee->getName() == "ferry_device_thread");
}

bool is_in_column(const Access& access) {
  return access.pointer->get()->getType()->getPointerAddressSpace() != 0;
}

class Planner {
 public:
  explicit Planner(Job& job) : job_(job), hints_(job.kernel.hints) {}

  std::vector<AccessPlan> run() {
    find_escaping_locals();
    std::vector<AccessPlan> plans;
    const RangeFinder finder(job_);
    known_ = bound_every_access(job_, finder, accesses_to_mirror());
    for (llvm::Function& function : job_.module) {
      for (llvm::Instruction* instruction : instructions_of<llvm::Instruction>(function)) {
        for (const Access& access : accesses_of(*instruction)) plan(access, finder, plans);
      }
    }
    for (abi::Range& range : job_.kernel.recipe.ranges) {
      if (range.use == abi::Range::written && range.spread.empty())
        range.always = finder.always_passes(writers_[range]);
    }
    drop_doubtful_sweeps(plans, finder);
    note_checks(plans);
    return plans;
  }

 private:
  /// A store that is checked as the loop goes may change its bound, and then the stretch need not exist.
  static void drop_doubtful_sweeps(std::vector<AccessPlan>& plans, const RangeFinder& finder) {
    std::set<const llvm::Loop*> with_checked_stores;
    for (const AccessPlan& planned : plans) {
      if (planned.access.writes && planned.memory != Memory::local && !planned.unchecked && !planned.sweep)
        with_checked_stores.insert(finder.loop_of(planned.access.instruction()));
    }
    for (AccessPlan& planned : plans) {
      if (planned.sweep && planned.sweep->may_be_stale &&
          with_checked_stores.contains(finder.loop_of(planned.access.instruction()))) {
        planned.sweep.reset();
      }
    }
  }

  std::vector<Access> accesses_to_mirror() const {
    std::vector<Access> accesses;
    for (llvm::Function& function : job_.module) {
      for (llvm::Instruction& instruction : llvm::instructions(function)) {
        llvm::copy_if(accesses_of(instruction), std::back_inserter(accesses), [&](const Access& access) {
          return !is_in_column(access) && memory_of(**access.pointer) != Memory::local;
        });
      }
    }
    return accesses;
  }

  void find_escaping_locals() {
    const auto note = [&](const llvm::Value& value) {
      if (!is_local_object(value)) return;
      has_locals_ = true;
      locals_escape_ = locals_escape_ || llvm::PointerMayBeCaptured(&value, true, 1 << 16);
    };
    for (const llvm::Function& function : job_.module) {
      llvm::for_each(function.args(), note);
      llvm::for_each(llvm::instructions(function), note);
    }
  }

  Memory memory_of(const llvm::Value& pointer, int depth = 3) const {
    llvm::SmallVector<const llvm::Value*> objects;
    llvm::getUnderlyingObjects(&pointer, objects, nullptr, 0);
    std::set<Memory> kinds;
    for (const llvm::Value* object : objects) {
      const auto* parameter = llvm::dyn_cast<llvm::Argument>(object);
      if (is_local_object(*object)) {
        kinds.insert(Memory::local);
      } else if (!has_locals_ || llvm::isa<llvm::Constant>(object) || as_word(*object)) {
        kinds.insert(Memory::mirror);
      } else if (parameter == nullptr) {
        kinds.insert(locals_escape_ ? Memory::either : Memory::mirror);
      } else if (depth == 0 || parameter->getParent()->getNumUses() > 16) {
        kinds.insert(Memory::either);
      } else {
        for (const llvm::User* user : parameter->getParent()->users()) {
          const auto* call = llvm::dyn_cast<llvm::CallBase>(user);
          kinds.insert(call != nullptr ? memory_of(*call->getArgOperand(parameter->getArgNo()), depth - 1)
                                       : Memory::either);
        }
      }
    }
    return kinds.size() == 1 ? *kinds.begin() : Memory::either;
  }

  unsigned window_of(const abi::Range& range) const {
    const auto& ranges = job_.kernel.recipe.ranges;
    const auto number =
        1 + std::count_if(ranges.begin(), llvm::find(ranges, range),
                          [](const abi::Range& earlier) { return earlier.use == abi::Range::likely; });
    return number < abi::vtable_window ? number : 0;
  }

  /// Fetching what a checked access probably needs saves a round. Returns its window.
  unsigned add_likely_range(const llvm::Value& pointer) {
    llvm::SmallVector<const llvm::Value*> objects;
    llvm::getUnderlyingObjects(&pointer, objects, nullptr, 0);
    if (objects.size() != 1) return 0;
    auto* object = const_cast<llvm::Value*>(objects[0]);
    const std::optional<abi::Expression> base = decompose_uniform(job_, *object);
    if (!base || llvm::isa<llvm::ConstantData>(object)) return 0;
    std::uint64_t size = abi::page_size;
    if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(object);
        variable && variable->getValueType()->isSized()) {
      size = std::clamp<std::uint64_t>(job_.module.getDataLayout().getTypeAllocSize(variable->getValueType()),
                                       1, largest_prefetch);
    }
    const abi::Range range{.base = *base, .size = size};
    add_range(job_, range);
    return window_of(range);
  }

  void note_checks(const std::vector<AccessPlan>& plans) {
    constexpr std::size_t most_shown = 3;
    std::vector<std::string> lines;
    for (const AccessPlan& planned : plans) {
      if (planned.memory == Memory::local || planned.unchecked || lines.size() > most_shown) continue;
      std::string line = source_line(planned.access.instruction());
      if (!line.empty() && !llvm::is_contained(lines, line)) lines.push_back(std::move(line));
    }
    if (lines.empty()) return;
    if (lines.size() > most_shown) lines.back() = "and more";
    job_.kernel.note =
        "accesses are checked at " + llvm::join(lines, ", ") +
        (hints_.unfetchable.empty() ? ", because their addresses are not known before the launch"
                                    : ", because a range reaches memory that cannot be copied");
  }

  bool is_unfetchable(const abi::Range& range) const {
    return hints_.check_everything || llvm::is_contained(hints_.unfetchable, range);
  }

  bool is_aligned_by_guard(const Access& access, llvm::ScalarEvolution& evolution) {
    return access.instruction().getFunction() == job_.item &&
           guard_alignment(job_, evolution, evolution.getSCEV(*access.pointer), access.alignment);
  }

  void plan(Access access, const RangeFinder& finder, std::vector<AccessPlan>& plans) {
    llvm::Value& pointer = **access.pointer;
    if (is_in_column(access)) return;
    llvm::Instruction& instruction = access.instruction();
    const bool aligned = llvm::getKnownAlignment(&pointer, job_.module.getDataLayout()) >= access.alignment;
    if (hints_.misaligned && !aligned && !instruction.isAtomic()) access.alignment = drop_alignment(access);

    AccessPlan& planned = plans.emplace_back(access, memory_of(pointer));
    if (planned.memory != Memory::local) plan_range(planned, finder);
    planned.aligned = aligned || access.alignment == 1 || planned.unchecked ||
                      is_aligned_by_guard(access, finder.evolution());
    if (planned.memory == Memory::mirror && !planned.unchecked) planned.sweep = finder.sweep(access);
  }

  void plan_range(AccessPlan& planned, const RangeFinder& finder) {
    const Access& access = planned.access;
    const llvm::Instruction& instruction = access.instruction();
    const auto known = known_.find(access.pointer);
    std::optional<abi::Range> range = known != known_.end() ? known->second : finder.find(access);
    if (!range) {
      planned.window = add_likely_range(**access.pointer);
      return;
    }
    planned.unchecked = known != known_.end() ||
                        (!is_unfetchable(*range) && !instruction.isAtomic() && !instruction.isVolatile());
    if (!planned.unchecked) range->use = abi::Range::likely;
    add_range(job_, *range);
    if (access.writes && !instruction.isAtomic()) writers_[*range].insert(instruction.getParent());
    if (!planned.unchecked) {
      planned.window = window_of(*range);
    } else if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction) &&
               finder.loop_of(instruction) != nullptr) {
      planned.anchor = range->anchor();
    }
  }

  static llvm::Align drop_alignment(const Access& access) {
    const llvm::Align none(1);
    llvm::Instruction& instruction = access.instruction();
    if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction)) {
      llvm::setLoadStoreAlignment(&instruction, none);
    } else if (auto* block = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) {
      block->removeParamAttr(access.pointer->getOperandNo(), llvm::Attribute::Alignment);
    } else {
      return access.alignment;
    }
    return none;
  }

  Job& job_;
  const abi::Hints& hints_;
  std::map<abi::Range, llvm::SmallPtrSet<const llvm::BasicBlock*, 2>> writers_;
  KnownRanges known_;
  bool has_locals_ = false;
  bool locals_escape_ = false;
};

}  // namespace

std::vector<AccessPlan> plan_accesses(Job& job) {
  run_passes(*job.item, job.machine, "loop-simplify");  // so that a loop has a place for its checks
  return Planner(job).run();
}

}  // namespace ferry::compiler
