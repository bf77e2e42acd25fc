#include "compiler/gpu/tune/explicit_stack.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/gpu/stops/device_calls.hpp"
#include "compiler/gpu/tune/frame_contents.hpp"
#include "compiler/ir/rewriting.hpp"

namespace ferry::compiler {
namespace {

constexpr std::uint64_t largest_frame = 512;
constexpr std::uint64_t most_frames = 128;
constexpr std::uint64_t most_bytes =
    6144;  // the driver sets them aside for every thread that could be resident
constexpr llvm::Align frame_alignment = llvm::Align::Constant<16>();

/// Functions share the variable that passes a parameter, if it has the same position and type in each.
using Slot = std::pair<unsigned, llvm::Type*>;

Slot slot_of(const llvm::Argument& parameter) { return {parameter.getArgNo(), parameter.getType()}; }

/// A call within the cycle. It ends its block.
struct Recursion {
  llvm::CallInst* call;
  llvm::BasicBlock* resumed;
  llvm::SetVector<llvm::Value*> live;
};

/// Bytes of a frame, after the number of the call to return to.
class FrameLayout {
 public:
  std::uint64_t add(std::uint64_t size, llvm::Align alignment) {
    alignment_ = std::max(alignment_, alignment);
    end_ = llvm::alignTo(end_, alignment) + size;
    return end_ - size;
  }
  std::uint64_t add(const llvm::DataLayout& layout, llvm::Type* type) {
    return add(layout.getTypeAllocSize(type), std::min(layout.getABITypeAlign(type), frame_alignment));
  }
  std::uint64_t size() const { return llvm::alignTo(end_, alignment_); }

 private:
  std::uint64_t end_ = sizeof(std::uint32_t);
  llvm::Align alignment_{sizeof(std::uint32_t)};
};

struct Member {
  llvm::Function* function;
  llvm::BasicBlock* entry = nullptr;
  std::vector<Recursion> recursions;
  llvm::MapVector<llvm::AllocaInst*, std::uint64_t> framed;  // locals, with their offsets
};

class Flattener {
 public:
  explicit Flattener(llvm::ArrayRef<llvm::Function*> cycle) : layout_(cycle.front()->getDataLayout()) {
    for (llvm::Function* function : cycle) members_.push_back({function});
  }

  /// Changes the functions' form but not their meaning. False if a frame would be too large.
  bool plan() {
    for (Member& member : members_) split_at_recursions(member);
    find_changing_slots();
    for (Member& member : members_) {
      find_live_values(member);
      find_framed_locals(member);
    }
    for (const Member& member : members_) {
      for (const Recursion& recursion : member.recursions) {
        FrameLayout frame = locals_;
        for (llvm::Value* value : recursion.live) frame.add(layout_, value->getType());
        stride_ = std::max(stride_, frame.size());
      }
    }
    stride_ = llvm::alignTo(stride_, stride_ > 8 ? 16 : 8);
    return stride_ <= largest_frame;
  }

  void build(bool is_in_step, llvm::function_ref<void(llvm::Instruction&)> overflow) {
    begin_loop(is_in_step);
    for (Member& member : members_) absorb(member);
    for (const Member& member : members_) {
      for (const Recursion& recursion : member.recursions) replace_call(recursion);
    }
    for (const Member& member : members_) {
      for (const Recursion& recursion : member.recursions) {
        recursion.call->getNextNode()->eraseFromParent();
        recursion.call->eraseFromParent();
      }
    }
    for (const auto [number, member] : llvm::enumerate(members_)) call_loop_from(*member.function, number);
    for (llvm::Instruction* end : overflows_) overflow(*end);
  }

 private:
  Member* member_for(const llvm::Function* function) {
    const auto found =
        llvm::find_if(members_, [&](const Member& member) { return member.function == function; });
    return found != members_.end() ? &*found : nullptr;
  }

  void split_at_recursions(Member& member) {
    llvm::removeUnreachableBlocks(*member.function);
    copy_parameters(*member.function);
    drop_local_promises(*member.function);
    repeat_offsets(*member.function);
    for (llvm::CallInst* call : instructions_of<llvm::CallInst>(*member.function)) {
      if (member_for(call->getCalledFunction()) != nullptr)
        member.recursions.push_back({call, call->getParent()->splitBasicBlock(call->getNextNode())});
    }
  }

  void find_changing_slots() {
    for (const Member& member : members_) {
      for (const llvm::Argument& parameter : member.function->args()) slots_.insert(slot_of(parameter));
      for (const Recursion& recursion : member.recursions) {
        for (const llvm::Use& argument : recursion.call->args()) {
          const auto* passed = llvm::dyn_cast<llvm::Argument>(argument.get());
          if (passed == nullptr || passed->getArgNo() != argument.getOperandNo())
            changing_.insert({argument.getOperandNo(), argument->getType()});
        }
      }
    }
  }

  void find_live_values(Member& member) const {
    const auto add = [&](llvm::Value& value, const llvm::BasicBlock& definition) {
      const Blocks live = live_blocks(value, definition);
      for (Recursion& recursion : member.recursions) {
        if (recursion.call != &value && recursion.resumed != &definition && live.contains(recursion.resumed))
          recursion.live.insert(&value);
      }
    };
    for (llvm::Argument& parameter : member.function->args()) {
      if (changing_.contains(slot_of(parameter))) add(parameter, member.function->getEntryBlock());
    }
    for (llvm::Instruction& instruction : llvm::instructions(*member.function)) {
      if (!llvm::isa<llvm::AllocaInst>(instruction)) add(instruction, *instruction.getParent());
    }
  }

  void find_framed_locals(Member& member) {
    llvm::SmallPtrSet<const llvm::BasicBlock*, 8> resumed;
    for (const Recursion& recursion : member.recursions) resumed.insert(recursion.resumed);
    for (llvm::AllocaInst* local : instructions_of<llvm::AllocaInst>(*member.function)) {
      if (lives_into(*local, resumed))
        member.framed[local] =
            locals_.add(local->getAllocationSize(layout_)->getFixedValue(), local->getAlign());
    }
  }

  llvm::AllocaInst* add_variable(llvm::Type* type) {
    return llvm::IRBuilder<>(&loop_->getEntryBlock(), loop_->getEntryBlock().begin()).CreateAlloca(type);
  }

  static llvm::Value* read(llvm::IRBuilder<>& builder, llvm::AllocaInst* variable) {
    return builder.CreateLoad(variable->getAllocatedType(), variable);
  }

  llvm::Value* in_frame(llvm::IRBuilder<>& builder, std::uint64_t offset) {
    // The mask changes nothing, but spares each access a test of its alignment.
    const auto mask = static_cast<std::uint32_t>(-llvm::commonAlignment(frame_alignment, stride_).value());
    llvm::Value* frame = builder.CreateInBoundsPtrAdd(frames_, builder.CreateAnd(read(builder, top_), mask));
    return builder.CreateInBoundsPtrAdd(frame, builder.getInt32(offset));
  }

  llvm::BasicBlock* add_block() { return llvm::BasicBlock::Create(loop_->getContext(), "", loop_); }

  /// Its parameters are the number of the member to run and the slots. It returns one value of each result's
  /// type.
  void begin_loop(bool is_in_step) {
    llvm::Function& first = *members_.front().function;
    llvm::IRBuilder<> builder(first.getContext());
    std::vector<llvm::Type*> parameters{builder.getInt32Ty()};
    for (const Slot& slot : slots_) parameters.push_back(slot.second);
    for (const Member& member : members_) {
      if (!member.function->getReturnType()->isVoidTy()) results_[member.function->getReturnType()] = nullptr;
    }
    auto* result =
        llvm::StructType::get(first.getContext(), llvm::to_vector(llvm::make_first_range(results_)));
    loop_ = llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                   llvm::GlobalValue::InternalLinkage, first.getName() + ".loop",
                                   first.getParent());
    loop_->setDoesNotThrow();
    loop_->addFnAttr(llvm::Attribute::AlwaysInline);
    for (const llvm::Attribute attribute : first.getAttributes().getFnAttrs()) {
      if (attribute.isStringAttribute()) loop_->addFnAttr(attribute);
    }
    builder.SetInsertPoint(add_block());
    frames_ = builder.CreateAlloca(llvm::ArrayType::get(builder.getInt8Ty(), capacity()));
    frames_->setAlignment(frame_alignment);
    builder.CreateStore(builder.getInt32(0), top_ = add_variable(builder.getInt32Ty()));
    builder.CreateStore(loop_->getArg(0), state_ = add_variable(builder.getInt32Ty()));
    for (const auto [number, slot] : llvm::enumerate(slots_)) {
      llvm::Value*& source = sources_[slot] = loop_->getArg(number + 1);
      if (changing_.contains(slot))
        source = builder.CreateStore(source, add_variable(slot.second))->getPointerOperand();
    }
    for (auto& [type, variable] : results_) variable = add_variable(type);

    add_loop(builder, is_in_step);
    llvm::Value* all = llvm::PoisonValue::get(result);
    for (const auto [number, entry] : llvm::enumerate(results_))
      all = builder.CreateInsertValue(all, read(builder, entry.second), number);
    builder.CreateRet(all);
  }

  /// Every call and return goes round it once. It leaves the builder after the loop.
  void add_loop(llvm::IRBuilder<>& builder, bool is_in_step) {
    const auto ask_warp = [&](llvm::StringRef name, llvm::Type* result,
                              llvm::ArrayRef<llvm::Value*> arguments) {
      llvm::CallInst* call = call_device(builder, name, result, arguments);
      call->setConvergent();
      call->setOnlyAccessesInaccessibleMemory();
      call->addFnAttr(llvm::Attribute::WillReturn);
      return call;
    };
    llvm::Value* threads = is_in_step ? ask_warp("threads_here", builder.getInt32Ty(), {}) : nullptr;
    llvm::ConstantInt* finished = builder.getInt32(-1);
    llvm::BasicBlock* head = add_block();
    builder.CreateBr(head);
    builder.SetInsertPoint(head);
    dispatch_ = builder.CreateSwitch(read(builder, state_), latch_ = add_block());

    llvm::BasicBlock* last = add_block();
    llvm::BasicBlock* pop = add_block();
    builder.SetInsertPoint(leave_ = add_block());
    builder.CreateCondBr(builder.CreateIsNull(read(builder, top_)), last, pop);
    builder.SetInsertPoint(last);
    builder.CreateStore(finished, state_);
    builder.CreateBr(latch_);
    builder.SetInsertPoint(pop);
    builder.CreateStore(builder.CreateNUWSub(read(builder, top_), builder.getInt32(stride_)), top_);
    builder.CreateStore(builder.CreateLoad(builder.getInt32Ty(), in_frame(builder, 0)), state_);
    builder.CreateBr(latch_);

    // Threads that part ways do not meet again by themselves. So those that have finished idle until all
    // have.
    builder.SetInsertPoint(latch_);
    llvm::Value* goes_on = builder.CreateICmpNE(read(builder, state_), finished);
    if (is_in_step) goes_on = ask_warp("any_thread", builder.getInt1Ty(), {threads, goes_on});
    llvm::BasicBlock* after = add_block();
    builder.CreateCondBr(goes_on, head, after);
    builder.SetInsertPoint(after);
  }

  std::uint64_t capacity() const { return std::min(most_frames, most_bytes / stride_) * stride_; }

  llvm::ConstantInt* add_state(llvm::BasicBlock* block) {
    llvm::ConstantInt* state = llvm::IRBuilder<>(block).getInt32(dispatch_->getNumCases());
    dispatch_->addCase(state, block);
    return state;
  }

  /// From here on the value is in a variable, which a deeper call may overwrite.
  llvm::AllocaInst* variable_for(llvm::Value& value, llvm::BasicBlock::iterator defined) {
    llvm::AllocaInst* variable = add_variable(value.getType());
    llvm::StoreInst* store =
        llvm::IRBuilder<>(&*defined).CreateStore(llvm::PoisonValue::get(value.getType()), variable);
    replace_each_use(value, [&](llvm::IRBuilder<>& builder) { return read(builder, variable); });
    store->setOperand(0, &value);
    return variable;
  }

  void absorb(Member& member) {
    llvm::Function& function = *member.function;
    llvm::IRBuilder<> builder(member.entry = add_block());
    add_state(member.entry);
    llvm::Instruction* start = builder.CreateBr(&function.getEntryBlock());
    for (llvm::AllocaInst* local : instructions_of<llvm::AllocaInst>(function)) {
      local->moveBefore(loop_->getEntryBlock().begin());
      if (!member.framed.contains(local)) continue;
      for (llvm::User* user : llvm::make_early_inc_range(local->users())) {
        if (auto* marker = llvm::dyn_cast<llvm::LifetimeIntrinsic>(user)) marker->eraseFromParent();
      }
      replace_each_use(*local,
                       [&](llvm::IRBuilder<>& at_use) { return in_frame(at_use, member.framed[local]); });
    }
    for (const Recursion& recursion : member.recursions) {
      for (llvm::Value* value : recursion.live) {
        if (variables_.contains(value)) continue;
        auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
        auto* call = llvm::dyn_cast<llvm::CallInst>(value);
        const bool ends_block = call != nullptr && member_for(call->getCalledFunction()) != nullptr;
        variables_[value] =
            variable_for(*value, instruction == nullptr ? start->getIterator()
                                 : ends_block           ? call->getParent()->getSingleSuccessor()->begin()
                                                        : *instruction->getInsertionPointAfterDef());
      }
    }
    builder.SetInsertPoint(member.entry, member.entry->begin());
    for (llvm::Argument& parameter : function.args()) {
      llvm::Value* source = sources_[slot_of(parameter)];
      parameter.replaceAllUsesWith(
          changing_.contains(slot_of(parameter)) ? builder.CreateLoad(parameter.getType(), source) : source);
    }
    for (llvm::ReturnInst* end : instructions_of<llvm::ReturnInst>(function)) {
      builder.SetInsertPoint(end);
      if (llvm::Value* result = end->getReturnValue())
        builder.CreateStore(result, results_[result->getType()]);
      builder.CreateBr(leave_);
      end->eraseFromParent();
    }
    loop_->splice(loop_->end(), &function);
  }

  void replace_call(const Recursion& recursion) {
    llvm::CallInst& call = *recursion.call;
    llvm::IRBuilder<> caller(&call);
    llvm::IRBuilder<> resumed(recursion.resumed, recursion.resumed->begin());
    FrameLayout frame = locals_;
    for (llvm::Value* value : recursion.live) {
      llvm::Type* type = value->getType();
      const std::uint64_t offset = frame.add(layout_, type);
      const llvm::Align alignment =
          llvm::commonAlignment(llvm::commonAlignment(frame_alignment, stride_), offset);
      caller.CreateAlignedStore(read(caller, variables_[value]), in_frame(caller, offset), alignment);
      resumed.CreateStore(resumed.CreateAlignedLoad(type, in_frame(resumed, offset), alignment),
                          variables_[value]);
    }
    if (!call.use_empty()) call.replaceAllUsesWith(read(resumed, results_[call.getType()]));
    caller.CreateStore(add_state(recursion.resumed), in_frame(caller, 0));
    for (const llvm::Use& argument : call.args()) {
      const Slot slot{argument.getOperandNo(), argument->getType()};
      if (changing_.contains(slot)) caller.CreateStore(argument.get(), sources_[slot]);
    }
    caller.CreateStore(caller.getInt32(member_for(call.getCalledFunction()) - members_.data()), state_);
    llvm::Value* top = caller.CreateNUWAdd(read(caller, top_), caller.getInt32(stride_));
    caller.CreateStore(top, top_);

    llvm::BasicBlock* full = add_block();
    overflows_.push_back(llvm::IRBuilder<>(full).CreateUnreachable());
    caller.CreateCondBr(caller.CreateICmpULT(top, caller.getInt32(capacity())), latch_, full);
  }

  void call_loop_from(llvm::Function& function, unsigned number) {
    llvm::IRBuilder<> builder(llvm::BasicBlock::Create(function.getContext(), "", &function));
    if (llvm::DISubprogram* scope = function.getSubprogram())
      builder.SetCurrentDebugLocation(
          llvm::DILocation::get(function.getContext(), scope->getLine(), 0, scope));
    // The inliner would keep so large a local out of a caller that is itself recursive, and next in line.
    if (!function.hasNUsesOrMore(3) && !function.hasFnAttribute(llvm::Attribute::NoInline))
      function.addFnAttr(llvm::Attribute::AlwaysInline);
    std::vector<llvm::Value*> arguments{builder.getInt32(number)};
    for (const auto& [position, type] : slots_) {
      const bool has_it = position < function.arg_size() && function.getArg(position)->getType() == type;
      arguments.push_back(has_it ? static_cast<llvm::Value*>(function.getArg(position))
                                 : llvm::PoisonValue::get(type));
    }
    llvm::Value* results = builder.CreateCall(loop_, arguments);
    const auto result = results_.find(function.getReturnType());
    result == results_.end()
        ? builder.CreateRetVoid()
        : builder.CreateRet(builder.CreateExtractValue(results, result - results_.begin()));
  }

  const llvm::DataLayout& layout_;
  std::vector<Member> members_;
  llvm::SetVector<Slot> slots_;
  llvm::DenseSet<Slot> changing_;  // the others are passed on as they came
  FrameLayout locals_;  // members share no bytes, or alias analysis by type would be wrong about them
  std::uint64_t stride_ = 0;

  llvm::Function* loop_ = nullptr;
  llvm::AllocaInst* frames_ = nullptr;
  llvm::AllocaInst* top_ = nullptr;  // the offset of the running function's frame
  llvm::AllocaInst* state_ = nullptr;
  llvm::SwitchInst* dispatch_ = nullptr;
  llvm::BasicBlock* leave_ = nullptr;
  llvm::BasicBlock* latch_ = nullptr;
  llvm::DenseMap<Slot, llvm::Value*> sources_;
  llvm::MapVector<llvm::Type*, llvm::AllocaInst*> results_;
  llvm::DenseMap<llvm::Value*, llvm::AllocaInst*> variables_;
  std::vector<llvm::Instruction*> overflows_;
};

}  // namespace

bool can_use_explicit_stack(const llvm::Function& function) {
  const auto is_called = [](const llvm::Use& use) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(use.getUser());
    return call != nullptr && call->isCallee(&use) && call->getCalledFunction() != nullptr;
  };
  const auto is_too_aligned = [](const llvm::Argument& parameter) {
    return parameter.hasByValAttr() && parameter.getParamAlign().valueOrOne() > frame_alignment;
  };
  return !function.isVarArg() && !function.isConvergent() && llvm::all_of(function.uses(), is_called) &&
         llvm::none_of(function.args(), is_too_aligned) &&
         llvm::none_of(llvm::instructions(function), [](const llvm::Instruction& instruction) {
           const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
           return instruction.isEHPad() || instruction.getType()->isTokenTy() ||
                  (local != nullptr && (!local->isStaticAlloca() || local->getAlign() > frame_alignment));
         });
}

bool use_explicit_stack(llvm::ArrayRef<llvm::Function*> cycle, bool is_in_step,
                        llvm::function_ref<void(llvm::Instruction&)> overflow) {
  Flattener flattener(cycle);
  if (!flattener.plan()) return false;
  flattener.build(is_in_step, overflow);
  return true;
}

}  // namespace ferry::compiler
