#include "compiler/gpu/mirror/translate.hpp"

#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/gpu/mirror/access_plans.hpp"
#include "compiler/gpu/mirror/field_checks.hpp"
#include "compiler/gpu/mirror/hot_checks.hpp"
#include "compiler/gpu/stops/device_calls.hpp"
#include "compiler/item/argument_words.hpp"
#include "format/fields.hpp"

namespace ferry::compiler {
namespace {

constexpr std::uint64_t longest_inline_copy = 128;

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
  explicit Translator(Job& job) : job_(job), builder_(job.module.getContext()) {}

  void run() {
    const std::vector<AccessPlan> plans = plan_accesses(job_);
    inline_checks_ = llvm::count_if(plans, [](const AccessPlan& planned) {
                       return planned.memory != Memory::local && !planned.unchecked;
                     }) <= static_cast<std::ptrdiff_t>(max_inline_checks);
    check_fields(job_, plans, how_to_check());
    for (const AccessPlan& planned : plans) translate(planned);
    for (llvm::Function& function : job_.module) call_out_for_long_copies(function);
  }

 private:
  llvm::Attribute::AttrKind how_to_check() const {
    return inline_checks_ ? llvm::Attribute::AlwaysInline : llvm::Attribute::NoInline;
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

  static llvm::StringRef check_for(const Access& access, const llvm::Value& bytes) {
    if (llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(access.instruction())) return "reach_atomic";
    const auto* size = llvm::dyn_cast<llvm::ConstantInt>(&bytes);
    if (size != nullptr && !size->isZero() && size->getZExtValue() <= access.alignment.value()) {
      return access.writes ? "reach_store" : "reach_load";
    }
    return access.writes ? "reach_stores" : "reach_loads";
  }

  std::uint64_t field_offset(const llvm::Value& pointer) const {
    llvm::APInt offset(64, 0);
    pointer.stripAndAccumulateConstantOffsets(job_.module.getDataLayout(), offset, true);
    return offset.ult(abi::field_reach) ? offset.getZExtValue() : 0;
  }

  llvm::Value* reach(llvm::Value* pointer) {
    llvm::CallInst* reached = call_device(builder_, "reach", pointer->getType(), {pointer});
    reached->setDoesNotAccessMemory();
    reached->addFnAttr(llvm::Attribute::WillReturn);
    return reached;
  }

  /// The fields of one object share its translation.
  llvm::Value* reach_unchecked(llvm::Value* pointer) {
    llvm::APInt offset(64, 0);
    llvm::Value* object =
        pointer->stripAndAccumulateConstantOffsets(job_.module.getDataLayout(), offset, true);
    const bool is_near = object->getType() == pointer->getType() && offset.abs().ult(abi::page_size);
    return is_near ? builder_.CreatePtrAdd(reach(object), builder_.getInt(offset)) : reach(pointer);
  }

  llvm::Value* reach_by_distance(llvm::Value* pointer, const abi::Expression& anchor) {
    llvm::Value*& distance = distances_[anchor];
    if (distance == nullptr) {
      llvm::IRBuilder<> entry(&*job_.item->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      distance = call_device(entry, "distance", entry.getInt64Ty(), {write_expression(job_, entry, anchor)});
    }
    return builder_.CreateAddrSpaceCast(builder_.CreatePtrAdd(pointer, distance),
                                        builder_.getPtrTy(job_.target.address_spaces().global));
  }

  void translate(const AccessPlan& planned) {
    const Access& access = planned.access;
    llvm::Instruction& instruction = access.instruction();
    Memory memory = planned.memory;
    if (instruction.isAtomic() && memory == Memory::local) return make_ordinary(instruction);
    if (instruction.isAtomic() && memory == Memory::either) {
      split_off_local_case(access);
      memory = Memory::mirror;
    }

    builder_.SetInsertPoint(planned.sweep ? planned.sweep->before_loop : &instruction);
    llvm::Value* pointer = planned.sweep ? planned.sweep->start : access.pointer->get();
    if (!planned.aligned && !is_field_load(planned)) {
      call_device(builder_, "check_alignment", builder_.getVoidTy(),
                  {pointer, builder_.getInt64(access.alignment.value()), site_of(job_, instruction)})
          ->addFnAttr(how_to_check());
    }
    if (memory == Memory::local) return;
    job_.kernel.needs.mirror = true;
    if (is_field_load(planned)) return access.pointer->set(reach(pointer));
    if (planned.anchor) return access.pointer->set(reach_by_distance(pointer, *planned.anchor));
    if (planned.unchecked) return access.pointer->set(reach_unchecked(pointer));

    if ((instruction.isAtomic() || instruction.isVolatile()) && !instruction.use_empty()) {
      call_device(builder_, "poll", builder_.getVoidTy(), {});
    }
    llvm::Value* size =
        planned.sweep ? planned.sweep->size : builder_.CreateZExt(access.size, builder_.getInt64Ty());
    const llvm::StringRef check = check_for(access, *size);
    if (check == "reach_load") size = builder_.getInt64(field_offset(*pointer));
    llvm::CallInst* reached = call_device(builder_, check, pointer->getType(),
                                          {pointer, builder_.getInt1(memory == Memory::either), size,
                                           site_of(job_, instruction), builder_.getInt32(planned.window)});
    reached->addFnAttr(how_to_check());
    builder_.SetInsertPoint(&instruction);
    access.pointer->set(planned.sweep ? reach(*access.pointer) : reached);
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
  llvm::IRBuilder<> builder_;
  std::map<abi::Expression, llvm::Value*> distances_;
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
