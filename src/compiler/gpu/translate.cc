#include "compiler/gpu/translate.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "abi/windows.hpp"
#include "compiler/accesses.hpp"
#include "compiler/gpu/device_calls.hpp"
#include "compiler/gpu/hot_checks.hpp"
#include "compiler/gpu/ranges.hpp"
#include "compiler/source_lines.hpp"
#include "compiler/words.hpp"

namespace ferry::compiler {
namespace {

constexpr std::uint64_t largest_prefetch = 16 << 20;  // of a global variable
constexpr std::uint64_t longest_inline_copy = 128;
constexpr unsigned global_memory = 1;  // NVPTX's address space

enum class Memory { local, mirror, either };

bool is_local_object(const llvm::Value& object) {
  if (const auto* parameter = llvm::dyn_cast<llvm::Argument>(&object)) return parameter->hasByValAttr();
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&object);
  const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return llvm::isa<llvm::AllocaInst>(object) ||
         (callee != nullptr && callee->getName() == "ferry_device_thread");
}

/// A thread has its own stack to itself, and an atomic instruction there is an error.
void make_ordinary(llvm::Instruction& atomic) {
  if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&atomic)) {
    load->setAtomic(llvm::AtomicOrdering::NotAtomic);
  } else if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&atomic)) {
    store->setAtomic(llvm::AtomicOrdering::NotAtomic);
  } else if (auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&atomic)) {
    llvm::lowerAtomicRMWInst(update);
  } else {
    llvm::lowerAtomicCmpXchgInst(llvm::cast<llvm::AtomicCmpXchgInst>(&atomic));
  }
}

class Translator {
 public:
  explicit Translator(Job& job) : job_(job), hints_(job.kernel.hints), builder_(job.module.getContext()) {}

  void run() {
    find_escaping_locals();
    const std::vector<Planned> plans = plan_all();
    inline_checks_ = llvm::count_if(plans, [](const Planned& planned) {
                       return planned.memory != Memory::local && !planned.unchecked;
                     }) <= static_cast<std::ptrdiff_t>(max_inline_checks);
    note_checks(plans);
    for (const Planned& planned : plans) translate(planned);
    for (llvm::Function& function : job_.module) call_out_for_long_copies(function);
  }

 private:
  struct Planned {
    Access access;
    Memory memory;
    bool unchecked;
    bool aligned;
    std::optional<abi::Expression> anchor;  // for an unchecked access in a loop, a fixed address near it
    unsigned window;
  };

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
    return number < abi::window_count ? number : 0;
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

  std::vector<Planned> plan_all() {
    std::vector<Planned> plans;
    const RangeFinder finder(job_);
    for (llvm::Function& function : job_.module) {
      for (llvm::Instruction& instruction : llvm::instructions(function)) {
        for (const Access& access : accesses_of(instruction)) plan(access, finder, plans);
      }
    }
    for (abi::Range& range : job_.kernel.recipe.ranges) {
      if (range.use == abi::Range::written && range.spread.empty())
        range.always = finder.always_passes(writers_[range]);
    }
    return plans;
  }

  void note_checks(const std::vector<Planned>& plans) {
    constexpr std::size_t most_shown = 3;
    std::vector<std::string> lines;
    for (const Planned& planned : plans) {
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

  bool guard_alignment(const Access& access, const RangeFinder& finder) {
    const std::uint64_t low_bits = access.alignment.value() - 1;
    const std::optional<std::uint32_t> word = hints_.specialise ? finder.aligning_word(access) : std::nullopt;
    if (!word || (job_.words[*word] & low_bits) != 0) return false;
    add_guard(job_, {.value = {.terms = {{*word}}}, .mask = low_bits});
    return true;
  }

  void plan(Access access, const RangeFinder& finder, std::vector<Planned>& plans) {
    llvm::Value& pointer = **access.pointer;
    if (pointer.getType()->getPointerAddressSpace() != 0) return;  // a column
    llvm::Instruction& instruction = access.instruction();
    const bool aligned = llvm::getKnownAlignment(&pointer, job_.module.getDataLayout()) >= access.alignment;
    if (hints_.misaligned && !aligned && !instruction.isAtomic()) access.alignment = drop_alignment(access);

    const Memory memory = memory_of(pointer);
    bool unchecked = false;
    std::optional<abi::Expression> anchor;
    unsigned window = 0;
    if (memory != Memory::local) {
      if (std::optional<abi::Range> range = finder.find(access)) {
        unchecked = !is_unfetchable(*range) && !instruction.isAtomic() && !instruction.isVolatile();
        if (!unchecked) range->use = abi::Range::likely;
        add_range(job_, *range);
        if (!unchecked) window = window_of(*range);
        if (unchecked && llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction) &&
            finder.is_in_loop(instruction))
          anchor = range->anchor();
        if (access.writes) writers_[*range].insert(instruction.getParent());
      } else {
        window = add_likely_range(pointer);
      }
    }
    const bool is_sure = aligned || access.alignment == 1 || unchecked || guard_alignment(access, finder);
    plans.push_back({access, memory, unchecked, is_sure, std::move(anchor), window});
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

  /// Leaves the atomic instruction on the branch for the mirror, with an ordinary copy on the other.
  void split_off_local_case(const Access& access) {
    llvm::Instruction& atomic = access.instruction();
    builder_.SetInsertPoint(&atomic);
    llvm::Instruction* local_end = nullptr;
    llvm::Instruction* mirror_end = nullptr;
    llvm::SplitBlockAndInsertIfThenElse(
        call_device(builder_, "is_local", builder_.getInt1Ty(), {*access.pointer}), &atomic, &local_end,
        &mirror_end);
    llvm::Instruction* ordinary = atomic.clone();
    ordinary->insertBefore(local_end->getIterator());
    if (!atomic.getType()->isVoidTy()) {
      auto* result = llvm::PHINode::Create(atomic.getType(), 2, "", atomic.getIterator());
      atomic.replaceAllUsesWith(result);
      result->addIncoming(ordinary, local_end->getParent());
      result->addIncoming(&atomic, mirror_end->getParent());
    }
    atomic.moveBefore(mirror_end->getIterator());
    make_ordinary(*ordinary);
  }

  static llvm::StringRef check_for(const Access& access) {
    if (llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(access.instruction())) return "reach_atomic";
    const auto* size = llvm::dyn_cast<llvm::ConstantInt>(access.size);
    if (size != nullptr && !size->isZero() && size->getZExtValue() <= access.alignment.value()) {
      return access.writes ? "reach_store" : "reach_load";
    }
    return access.writes ? "reach_stores" : "reach_loads";
  }

  /// The fields of one object share its translation.
  llvm::Value* reach_unchecked(llvm::Value* pointer) {
    llvm::APInt offset(64, 0);
    llvm::Value* object =
        pointer->stripAndAccumulateConstantOffsets(job_.module.getDataLayout(), offset, true);
    const bool is_near = object->getType() == pointer->getType() && offset.abs().ult(abi::page_size);
    llvm::CallInst* reached =
        call_device(builder_, "reach", pointer->getType(), {is_near ? object : pointer});
    reached->setDoesNotAccessMemory();
    reached->addFnAttr(llvm::Attribute::WillReturn);
    return is_near ? builder_.CreatePtrAdd(reached, builder_.getInt(offset)) : reached;
  }

  llvm::Value* reach_by_distance(llvm::Value* pointer, const abi::Expression& anchor) {
    llvm::Value*& distance = distances_[anchor];
    if (distance == nullptr) {
      llvm::IRBuilder<> entry(&*job_.item->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      distance = call_device(entry, "distance", entry.getInt64Ty(), {write_expression(job_, entry, anchor)});
    }
    return builder_.CreateAddrSpaceCast(builder_.CreatePtrAdd(pointer, distance),
                                        builder_.getPtrTy(global_memory));
  }

  void translate(const Planned& planned) {
    const Access& access = planned.access;
    llvm::Instruction& instruction = access.instruction();
    Memory memory = planned.memory;
    if (instruction.isAtomic() && memory == Memory::local) return make_ordinary(instruction);
    if (instruction.isAtomic() && memory == Memory::either) {
      split_off_local_case(access);
      memory = Memory::mirror;
    }

    builder_.SetInsertPoint(&instruction);
    llvm::Value* pointer = *access.pointer;
    if (!planned.aligned) {
      call_device(builder_, "check_alignment", builder_.getVoidTy(),
                  {pointer, builder_.getInt64(access.alignment.value()), site_of(job_, instruction)});
    }
    if (memory == Memory::local) return;
    job_.kernel.needs.mirror = true;
    if (planned.anchor) return access.pointer->set(reach_by_distance(pointer, *planned.anchor));
    if (planned.unchecked) return access.pointer->set(reach_unchecked(pointer));

    if ((instruction.isAtomic() || instruction.isVolatile()) && !instruction.use_empty()) {
      call_device(builder_, "poll", builder_.getVoidTy(), {});
    }
    const llvm::StringRef check = check_for(access);
    llvm::SmallVector<llvm::Value*> arguments{pointer, builder_.getInt1(memory == Memory::either),
                                              builder_.CreateZExt(access.size, builder_.getInt64Ty()),
                                              site_of(job_, instruction)};
    const bool is_within_a_page = !check.ends_with("s");
    if (is_within_a_page) arguments.push_back(builder_.getInt32(planned.window));
    llvm::CallInst* reached = call_device(builder_, check, pointer->getType(), arguments);
    reached->addFnAttr(inline_checks_ ? llvm::Attribute::AlwaysInline : llvm::Attribute::NoInline);
    access.pointer->set(reached);
  }

  void call_out_for_long_copies(llvm::Function& function) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
      auto* block = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction);
      if (block == nullptr) continue;
      const auto* length = llvm::dyn_cast<llvm::ConstantInt>(block->getLength());
      if (length != nullptr && length->getZExtValue() <= longest_inline_copy) continue;
      builder_.SetInsertPoint(block);
      const bool fills = llvm::isa<llvm::MemSetInst>(block);
      llvm::Value* source = block->getArgOperand(1);
      llvm::CallInst* call =
          call_device(builder_, fills ? "fill" : "move", builder_.getVoidTy(),
                      {builder_.CreateAddrSpaceCast(block->getRawDest(), builder_.getPtrTy()),
                       fills ? source : builder_.CreateAddrSpaceCast(source, builder_.getPtrTy()),
                       builder_.CreateZExt(block->getLength(), builder_.getInt64Ty())});
      if (fills) call->addParamAttr(1, llvm::Attribute::ZExt);
      // With its length known it folds to a plain loop, and a local stays visible as one.
      if (length != nullptr && inline_checks_) call->addFnAttr(llvm::Attribute::AlwaysInline);
      block->eraseFromParent();
    }
  }

  Job& job_;
  const abi::Hints& hints_;
  llvm::IRBuilder<> builder_;
  std::map<abi::Range, llvm::SmallPtrSet<const llvm::BasicBlock*, 2>> writers_;
  std::map<abi::Expression, llvm::Value*> distances_;
  bool has_locals_ = false;
  bool locals_escape_ = false;
  bool inline_checks_ = true;
};

/// What the optimiser inferred no longer holds once functions can stop and write to the page table.
void forget_inferred_effects(llvm::Module& module) {
  llvm::AttributeMask inferred;
  for (const auto kind : {llvm::Attribute::Memory, llvm::Attribute::WillReturn, llvm::Attribute::Speculatable,
                          llvm::Attribute::NoSync, llvm::Attribute::MustProgress, llvm::Attribute::NoFree}) {
    inferred.addAttribute(kind);
  }
  // A host pointer is no longer dereferenceable, nor is what it points to reached through it.
  llvm::AttributeMask of_pointers;
  for (const auto kind :
       {llvm::Attribute::Dereferenceable, llvm::Attribute::DereferenceableOrNull, llvm::Attribute::Captures,
        llvm::Attribute::NoAlias, llvm::Attribute::ReadOnly, llvm::Attribute::WriteOnly,
        llvm::Attribute::ReadNone, llvm::Attribute::Initializes, llvm::Attribute::Writable,
        llvm::Attribute::DeadOnUnwind, llvm::Attribute::DeadOnReturn}) {
    of_pointers.addAttribute(kind);
  }
  const auto strip = [&](auto& holder, unsigned parameters) {
    holder.removeFnAttrs(inferred);
    holder.removeRetAttrs(of_pointers);
    for (unsigned index = 0; index < parameters; ++index) holder.removeParamAttrs(index, of_pointers);
  };
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    strip(function, function.arg_size());
    for (llvm::User* user : function.users()) {
      if (auto* call = llvm::dyn_cast<llvm::CallBase>(user)) strip(*call, call->arg_size());
    }
  }
}

}  // namespace

void translate_accesses(Job& job) {
  Translator(job).run();
  inline_hot_checks(job.module);
  forget_inferred_effects(job.module);
}

}  // namespace ferry::compiler
