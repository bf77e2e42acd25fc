#include "compiler/openmp/twin/body.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/ir/fusion.hpp"
#include "compiler/ir/loop_marks.hpp"
#include "compiler/openmp/loop/libomp.hpp"
#include "compiler/openmp/loop/prepare.hpp"

namespace ferry::compiler::openmp {
namespace {

using abi::openmp::Closure;
using abi::openmp::Shape;
using llvm::Instruction;
using llvm::Value;

class BodyBuilder {
 public:
  BodyBuilder(const Plan& plan, Layout& layout, llvm::Function& body, llvm::Function* marker)
      : plan_(plan),
        loop_(plan.loop),
        layout_(layout),
        body_(body),
        marker_(marker),
        entry_(&body.getEntryBlock()) {}

  void build() {
    head_ = new_block();
    llvm::BasicBlock* exit = new_block();
    entry_.SetInsertPoint(entry_.CreateBr(head_));
    entry_.SetCurrentDebugLocation(loop_.start->getDebugLoc());
    if (plan_.has_results()) partial_ = make_partial();
    for (const Private& memory : plan_.memory) copies_[memory.root] = make_own(memory);
    copy_blocks();
    if (plan_.is_for_cpu) allow_regrouping();
    connect(*exit);
    finish(*exit);
    move_lines();
  }

 private:
  llvm::BasicBlock* new_block() { return llvm::BasicBlock::Create(body_.getContext(), "", &body_); }
  Value* closure() { return body_.getArg(1); }
  Value* field(std::size_t offset) { return load_fixed(entry_, entry_.getInt64Ty(), closure(), offset); }
  Value* slot_of_item(llvm::IRBuilder<>& builder) {
    using abi::openmp::Partials;
    constexpr std::size_t partials = offsetof(Closure, partials);
    Value* slot = body_.getArg(0);
    if ((plan_.traits & abi::openmp::trait::by_thread) != 0) {
      Value* width = field(partials + offsetof(Partials, width));
      Value* row =
          builder.CreateNUWMul(builder.CreateURem(slot, width), field(partials + offsetof(Partials, groups)));
      slot = builder.CreateNUWAdd(row, builder.CreateUDiv(slot, width));
    }
    Value* table = load_fixed(builder, builder.getPtrTy(), closure(), partials + offsetof(Partials, table));
    return builder.CreateInBoundsPtrAdd(table, builder.CreateNUWMul(slot, own(layout_.partial_bytes)));
  }
  /// A small one is kept in registers until the item ends.
  Value* make_partial() {
    if (layout_.plain_partial_bytes == 0) return slot_of_item(entry_);
    llvm::AllocaInst* local =
        entry_.CreateAlloca(llvm::ArrayType::get(entry_.getInt8Ty(), layout_.plain_partial_bytes));
    local->setAlignment(layout_.partial_alignment);
    entry_.CreateMemSet(local, entry_.getInt8(0), layout_.plain_partial_bytes, local->getAlign());
    return local;
  }
  Value* in_partial(Value* variable) {
    return entry_.CreateInBoundsPtrAdd(partial_, own(layout_.result_for(variable).offset));
  }

  bool is_private(Value* pointer) const {
    llvm::SmallVector<const Value*> objects;
    llvm::getUnderlyingObjects(pointer, objects, nullptr, 0);
    return llvm::any_of(plan_.memory,
                        [&](const Private& memory) { return llvm::is_contained(objects, memory.root); });
  }

  /// What stands in the item for a value of the original function.
  Value* own(Value* value) {
    if (Value* copy = copies_.lookup(value)) return copy;
    if (!llvm::isa<Instruction, llvm::Argument>(value)) return value;
    Value* copy = make_own(value);
    copies_[value] = copy;
    return copy;
  }

  Value* make_own(Value* value) {
    // libomp's number for the thread goes only to calls that an item does not make.
    llvm::Function& original = *loop_.header->getParent();
    Value* number = is_outlined(original) ? original.getArg(0) : nullptr;
    if (value == number) return entry_.CreateAlloca(entry_.getInt32Ty());
    if (construct_of(value) == "global_thread_num" ||
        (number != nullptr && llvm::getLoadStorePointerOperand(value) == number))
      return entry_.getInt32(0);
    if (!value->getType()->isPointerTy() || !is_private(value))
      return layout_.read_common(value, entry_, closure());
    if (!llvm::isa<llvm::GetElementPtrInst>(value))
      throw Obstacle{
          "it uses a pointer that may lead to one private array or another; declare them inside the loop"};
    return repeat(*llvm::cast<Instruction>(value));
  }

  Instruction* repeat(Instruction& original) {
    llvm::SmallVector<Value*> operands;
    auto* call = llvm::dyn_cast<llvm::CallBase>(&original);
    for (Value* operand : call != nullptr ? call->args() : original.operands())
      operands.push_back(own(operand));
    if (call != nullptr) return call_again(*call, operands, entry_);
    Instruction* copy = entry_.Insert(original.clone());
    for (const auto [place, operand] : llvm::enumerate(operands)) copy->setOperand(place, operand);
    copy->setMetadata(llvm::LLVMContext::MD_DIAssignID, nullptr);
    return copy;
  }

  Value* make_own(const Private& memory) {
    auto* local = llvm::dyn_cast<llvm::AllocaInst>(memory.root);
    if (memory.kind == Private::constant) return layout_.find_copy(*local, entry_, closure());
    if (memory.kind == Private::reduction || memory.kind == Private::tally) return make_result(memory);
    Value* copy = repeat(*memory.root);
    if (memory.kind == Private::scratch) return copy;
    const std::uint64_t size = *local->getAllocationSize(local->getDataLayout());
    if (memory.kind == Private::rewritten) {
      entry_.CreateMemCpy(copy, local->getAlign(), layout_.find_copy(*local, entry_, closure()),
                          local->getAlign(), size);
      return copy;
    }
    // libstdc++'s empty vector is all zeros. Its string begins with a pointer to the buffer after its length.
    entry_.CreateMemSet(copy, entry_.getInt8(0), size, local->getAlign());
    if (local->getAllocatedType()->getStructName().contains("basic_string"))
      entry_.CreateStore(entry_.CreateInBoundsPtrAdd(copy, entry_.getInt64(16)), copy);
    return copy;
  }

  Value* make_result(const Private& memory) {
    const Layout::Result& result = layout_.result_for(memory.root);
    Value* copy = in_partial(memory.root);
    const llvm::Align alignment = memory.root->getPointerAlignment(memory.root->getDataLayout());
    copies_[memory.root] = copy;
    if (memory.kind == Private::tally) {
      entry_.CreateMemSet(copy, entry_.getInt8(0), own(result.size), llvm::MaybeAlign());
    } else if (memory.destructor == nullptr) {
      Value* initial = load_fixed(entry_, entry_.getPtrTy(), closure(), result.own);
      entry_.CreateMemCpy(copy, alignment, initial, alignment, own(result.size));
    }
    for (llvm::CallBase* constructor : memory.constructors) repeat(*constructor);
    return copy;
  }

  llvm::BasicBlock* make_terminating_pad() {
    llvm::IRBuilder<> builder(new_block());
    builder.SetCurrentDebugLocation(loop_.start->getDebugLoc());
    builder.CreateLandingPad(llvm::StructType::get(builder.getPtrTy(), builder.getInt32Ty()), 1)
        ->addClause(llvm::ConstantPointerNull::get(builder.getPtrTy()));
    builder.CreateCall(body_.getParent()->getOrInsertFunction("abort", builder.getVoidTy()))
        ->setDoesNotReturn();
    builder.CreateUnreachable();
    return builder.GetInsertBlock();
  }

  void copy_blocks() {
    llvm::Function& original = *loop_.header->getParent();
    if (original.hasPersonalityFn()) body_.setPersonalityFn(original.getPersonalityFn());
    copies_[loop_.header] = head_;
    for (llvm::PHINode& phi : loop_.header->phis())
      copies_[&phi] = llvm::IRBuilder<>(head_).CreatePHI(phi.getType(), 2);
    for (llvm::BasicBlock* block : loop_.body)
      copies_[block] = llvm::CloneBasicBlock(block, copies_, "", &body_);
    // An item cannot ask libomp, so its thread asks first. Nor has it a stride.
    for (Instruction* original : loop_.instructions()) {
      const bool is_stride = llvm::getLoadStorePointerOperand(original) == loop_.slots.stride;
      if (!is_team_query(*original) && !is_stride) continue;
      Value* answer = is_stride ? llvm::ConstantInt::get(original->getType(), 1)
                                : own(llvm::IRBuilder<>(loop_.start).Insert(original->clone()));
      auto* copy = llvm::cast<Instruction>(copies_[original]);
      copies_[original] = answer;
      copy->eraseFromParent();
    }
    for (llvm::BasicBlock* block : loop_.body) {
      for (Instruction& copy : *llvm::cast<llvm::BasicBlock>(copies_[block])) {
        if (auto* merge = llvm::dyn_cast<llvm::PHINode>(&copy)) {
          merge->removeIncomingValueIf(
              [&](unsigned k) { return copies_.count(merge->getIncomingBlock(k)) == 0; }, false);
          for (unsigned k = 0; k < merge->getNumIncomingValues(); ++k)
            merge->setIncomingBlock(k, llvm::cast<llvm::BasicBlock>(copies_[merge->getIncomingBlock(k)]));
        }
        for (llvm::Use& operand : copy.operands()) {
          const bool escapes = llvm::isa<llvm::BasicBlock>(operand) && copies_.count(operand) == 0;
          operand.set(escapes ? make_terminating_pad() : own(operand));
        }
      }
    }
    for (Instruction& copy : llvm::make_early_inc_range(llvm::instructions(body_))) {
      if (callee_name(&copy).starts_with("llvm.fmuladd"))
        copy.setMetadata(optional_fusion_mark, llvm::MDNode::get(body_.getContext(), {}));
      if (copy.isLifetimeStartOrEnd() &&
          (!llvm::isa<llvm::AllocaInst>(copy.getOperand(0)) || copy.getOperand(0) == partial_))
        copy.eraseFromParent();
    }
  }

  /// OpenMP leaves the order of a reduction's terms open, so LLVM may add them in lanes.
  void allow_regrouping() {
    for (const Private& memory : plan_.memory) {
      for (llvm::User* user : memory.root->users()) {
        auto* old = llvm::dyn_cast<llvm::LoadInst>(user);
        if (memory.kind != Private::reduction || old == nullptr || !loop_.contains(*old) || !old->hasOneUse())
          continue;
        auto* sum = llvm::cast<Instruction>(copies_[old])->user_back();
        if (callee_name(sum).starts_with("llvm.fmuladd") && sum->getOperand(2) == copies_[old]) {
          llvm::IRBuilder<> builder(sum);
          Value* unfused = builder.CreateFAdd(sum->getOperand(2),
                                              builder.CreateFMul(sum->getOperand(0), sum->getOperand(1)));
          sum->replaceAllUsesWith(unfused);
          std::exchange(sum, llvm::cast<Instruction>(unfused))->eraseFromParent();
        }
        if (sum->getOpcode() == Instruction::FAdd || sum->getOpcode() == Instruction::FSub)
          sum->setHasAllowReassoc(true);
      }
    }
  }

  struct Iterations {
    Value *first, *step, *count;
  };

  Iterations find_iterations() {
    namespace id = llvm::Intrinsic;
    Value* item = body_.getArg(0);
    Value* length = field(offsetof(Closure, length));
    const auto length_of_share = [&](Value* number) {
      Value* is_longer = entry_.CreateICmpULT(number, field(offsetof(Closure, longer_shares)));
      return entry_.CreateNUWAdd(field(offsetof(Closure, share)),
                                 entry_.CreateZExt(is_longer, item->getType()));
    };
    if (plan_.shape == Shape::stripes) return {item, length, length_of_share(item)};
    Value* end = field(offsetof(Closure, limit));
    Value* first = entry_.CreateNUWMul(item, length);
    if (plan_.shape == Shape::shares) {
      Value* blocks = field(offsetof(Closure, blocks_in_share));
      Value* thread = entry_.CreateUDiv(item, blocks);
      Value* begin = entry_.CreateNUWAdd(
          entry_.CreateNUWMul(thread, field(offsetof(Closure, share))),
          entry_.CreateBinaryIntrinsic(id::umin, thread, field(offsetof(Closure, longer_shares))));
      end = entry_.CreateBinaryIntrinsic(id::umin, end, entry_.CreateNUWAdd(begin, length_of_share(thread)));
      first = entry_.CreateNUWAdd(begin, entry_.CreateNUWMul(entry_.CreateURem(item, blocks), length));
      first = entry_.CreateXor(first, field(offsetof(Closure, zero)));
    }
    return {first, entry_.getInt64(1),
            entry_.CreateBinaryIntrinsic(id::umin, length,
                                         entry_.CreateBinaryIntrinsic(id::usub_sat, end, first))};
  }

  void replace_phi(llvm::PHINode* original, Value* value) {
    auto* placeholder = llvm::cast<Instruction>(copies_[original]);
    placeholder->replaceAllUsesWith(value);
    placeholder->eraseFromParent();
  }

  llvm::MDNode* make_stripe_id() const {
    llvm::LLVMContext& context = body_.getContext();
    return llvm::makePostTransformationMetadata(
        context, nullptr, {}, llvm::MDNode::get(context, llvm::MDString::get(context, stripe_mark)));
  }

  void connect(llvm::BasicBlock& exit) {
    auto* first = llvm::cast<llvm::BasicBlock>(copies_[loop_.first]);
    latch_ = llvm::cast<llvm::BasicBlock>(copies_[loop_.latch]);
    llvm::IRBuilder<> builder(head_);
    builder.SetCurrentDebugLocation(loop_.start->getDebugLoc());
    const bool is_signed = !construct_of(loop_.start).ends_with("u");
    Value* iteration = body_.getArg(0);
    if (plan_.shape == Shape::single) {
      for (const Carried& number : plan_.carried) replace_phi(number.phi, number.identity());
      latch_->getTerminator()->replaceSuccessorWith(head_, &exit);
      builder.SetInsertPoint(builder.CreateBr(first));
    } else {
      for (const Carried& number : plan_.carried) carry(number);
      Iterations iterations = find_iterations();
      if (plan_.is_for_cpu) {  // LLVM follows a counter only if it has the index's own width
        for (Value** number : {&iterations.first, &iterations.step, &iterations.count})
          *number = entry_.CreateTrunc(*number, loop_.index->getType());
      }
      llvm::Type* counter = iterations.count->getType();
      llvm::PHINode* turn = builder.CreatePHI(counter, 2);
      turn->setMetadata(turn_mark, llvm::MDNode::get(body_.getContext(), {}));
      turn->addIncoming(llvm::ConstantInt::get(counter, 0), entry_.GetInsertBlock());
      turn->addIncoming(
          llvm::IRBuilder<>(latch_->getTerminator())
              .CreateAdd(turn, llvm::ConstantInt::get(counter, 1), "", true, is_signed || !plan_.is_for_cpu),
          latch_);
      builder.SetInsertPoint(
          builder.CreateCondBr(builder.CreateICmpULT(turn, iterations.count), first, &exit));
      builder.SetInsertPoint(llvm::SplitEdge(head_, first)->getTerminator());
      iteration = builder.CreateAdd(iterations.first, builder.CreateNUWMul(turn, iterations.step), "", true,
                                    plan_.is_for_cpu && is_signed);
      // This changes no number, but shows a GPU how far the accesses can reach.
      if (plan_.shape != Shape::stripes && !plan_.is_for_cpu) {
        iteration = builder.CreateBinaryIntrinsic(
            llvm::Intrinsic::umin, iteration,
            entry_.CreateSub(field(offsetof(Closure, limit)), entry_.getInt64(1)));
      }
    }
    const bool is_stripe = plan_.shape == Shape::stripes;
    latch_->getTerminator()->setMetadata(llvm::LLVMContext::MD_loop, is_stripe ? make_stripe_id() : nullptr);
    if (marker_ != nullptr) iteration = builder.CreateCall(marker_, iteration);
    iteration = builder.CreateTrunc(iteration, loop_.index->getType(), "", true, is_signed);
    replace_phi(loop_.index, builder.CreateAdd(own(layout_.bounds.lower), iteration, "", true, is_signed));
  }

  void carry(const Carried& number) {
    auto* phi = llvm::cast<llvm::PHINode>(copies_[number.phi]);
    phi->addIncoming(number.identity(), entry_.GetInsertBlock());
    phi->addIncoming(own(number.phi->getIncomingValueForBlock(loop_.latch)), latch_);
    if (number.kind == Carried::accumulated) {  // a part may overflow where the whole does not
      for (Instruction* version : number.versions)
        llvm::cast<Instruction>(copies_[version])->dropPoisonGeneratingFlags();
    }
    if (number.kind != Carried::latest && number.kind != Carried::extreme) return;

    // A twin of each version says whether the item has assigned the variable.
    llvm::MapVector<Value*, Instruction*> twins;
    for (Instruction* version : number.versions) {
      auto* copy = llvm::cast<Instruction>(copies_[version]);
      Instruction* twin = twins[copy] = copy->clone();
      twin->dropUnknownNonDebugMetadata();
      twin->clearSubclassOptionalData();
      twin->mutateType(entry_.getInt1Ty());
      twin->insertAfter(copy->getIterator());
    }
    for (const auto& [copy, twin] : twins) {
      for (llvm::Use& source : llvm::drop_begin(twin->operands(), llvm::isa<llvm::SelectInst>(twin) ? 1 : 0))
        source.set(twins.contains(source) ? static_cast<Value*>(twins[source]) : entry_.getTrue());
    }
    twins[phi]->setOperand(0, entry_.getFalse());
    was_assigned_[number.phi] = twins[phi];
  }

  void finish(llvm::BasicBlock& exit) {
    llvm::IRBuilder<> builder(&exit);
    builder.SetCurrentDebugLocation(loop_.start->getDebugLoc());
    for (const Carried& number : plan_.carried) {
      if (number.kind == Carried::scratch) continue;
      Value* place = in_partial(number.phi);
      builder.CreateStore(copies_[number.phi], place);
      if (Value* flag = was_assigned_.lookup(number.phi)) {
        builder.CreateStore(builder.CreateZExt(flag, builder.getInt8Ty()),
                            builder.CreateConstInBoundsGEP1_64(number.phi->getType(), place, 1));
      }
    }
    for (const Private& memory : plan_.memory) {
      Value* copy = copies_[memory.root];
      if (memory.kind == Private::container) call_again(*memory.destructor, copy, builder);
      if (const llvm::StringRef name = deallocator_for(*copy); !name.empty())
        builder.CreateCall(
            body_.getParent()->getOrInsertFunction(name, builder.getVoidTy(), builder.getPtrTy()), copy);
    }
    if (const std::uint64_t bytes = layout_.plain_partial_bytes)
      builder.CreateMemCpy(slot_of_item(builder), layout_.partial_alignment, partial_,
                           layout_.partial_alignment, bytes);
    builder.CreateRetVoid();
  }

  /// A function's lines must lie in a subprogram of its own.
  void move_lines() {
    llvm::DISubprogram* lines = loop_.header->getParent()->getSubprogram();
    if (lines != nullptr) {
      lines = llvm::MDNode::replaceWithDistinct(lines->clone());
      lines->replaceRetainedNodes({});
      body_.setSubprogram(lines);
    }
    llvm::DenseMap<const llvm::MDNode*, llvm::MDNode*> moved;
    const auto move = [&](const llvm::DebugLoc& line) {
      return llvm::DebugLoc::replaceInlinedAtSubprogram(line, *lines, body_.getContext(), moved);
    };
    for (Instruction& instruction : llvm::instructions(body_)) {
      instruction.dropDbgRecords();
      instruction.setMetadata(llvm::LLVMContext::MD_DIAssignID, nullptr);
      if (lines == nullptr) continue;
      if (instruction.getDebugLoc()) instruction.setDebugLoc(move(instruction.getDebugLoc()));
      llvm::updateLoopMetadataDebugLocations(instruction, [&](llvm::Metadata* part) -> llvm::Metadata* {
        auto* line = llvm::dyn_cast_or_null<llvm::DILocation>(part);
        return line != nullptr ? move(line).get() : part;
      });
    }
  }

  const Plan& plan_;
  const Worksharing& loop_;
  Layout& layout_;
  llvm::Function& body_;
  llvm::Function* marker_;
  llvm::IRBuilder<> entry_;
  llvm::ValueToValueMapTy copies_;
  llvm::DenseMap<Value*, Value*> was_assigned_;
  Value* partial_ = nullptr;
  llvm::BasicBlock* head_ = nullptr;
  llvm::BasicBlock* latch_ = nullptr;
};

}  // namespace

llvm::Function* build_body(const Plan& plan, Layout& layout, llvm::Function* marker) {
  llvm::IRBuilder<> types(plan.loop.header->getContext());
  llvm::Function* body =
      create_beside(*plan.loop.header->getParent(), {types.getInt64Ty(), types.getPtrTy(), types.getPtrTy()},
                    "ferry.iterations");
  try {
    BodyBuilder(plan, layout, *body, marker).build();
  } catch (const Obstacle&) {
    body->eraseFromParent();
    throw;
  }
  return body;
}

llvm::Function* build_blocks(const Plan& plan, Layout& layout) {
  if (plan.shape != Shape::stripes || layout.plain_partial_bytes == 0 ||
      (plan.traits & abi::openmp::trait::is_light) == 0)
    return nullptr;
  Plan in_blocks = plan;
  in_blocks.shape = Shape::blocks;
  in_blocks.is_for_cpu = true;
  return build_body(in_blocks, layout);
}

}  // namespace ferry::compiler::openmp
