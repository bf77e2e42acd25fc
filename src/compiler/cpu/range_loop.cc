#include "compiler/cpu/range_loop.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/cpu/analyse/plan.hpp"
#include "compiler/cpu/analyse/queue.hpp"

namespace ferry::compiler::cpu {
namespace {

// Ordinary groups come between regrouped stretches, since the data may change.
constexpr unsigned groups_in_sample = 4;
constexpr unsigned groups_in_stretch = 127;
constexpr unsigned max_instructions_to_align = 50;
// Knowing that an index is below this, LLVM drops the tests of whether it wraps.
constexpr std::int64_t regular_items = std::int64_t{1} << 62;

/// How far into `arguments` its function reads at fixed offsets.
std::uint64_t bytes_read(const llvm::Argument& arguments) {
  const llvm::DataLayout& layout = arguments.getParent()->getDataLayout();
  std::uint64_t bytes = 0;
  for (const llvm::Instruction& instruction : llvm::instructions(arguments.getParent())) {
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    llvm::APInt offset(64, 0);
    if (load != nullptr &&
        load->getPointerOperand()->stripAndAccumulateConstantOffsets(layout, offset, true) == &arguments) {
      bytes =
          std::max(bytes, offset.getZExtValue() + layout.getTypeStoreSize(load->getType()).getFixedValue());
    }
  }
  return bytes;
}

class RangeLoop : public llvm::IRBuilder<> {
 public:
  explicit RangeLoop(llvm::Function& callee) : llvm::IRBuilder<>(callee.getContext()) {
    auto* type = llvm::FunctionType::get(getVoidTy(), {getInt64Ty(), getInt64Ty(), getPtrTy()}, false);
    function = llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage, "ferry_kernel_loop",
                                      callee.getParent());
    // These let LLVM load the arguments once, even those that only some items use.
    function->addParamAttr(2, llvm::Attribute::NoAlias);
    function->addParamAttr(2, llvm::Attribute::getWithAlignment(Context, llvm::Align(8)));
    function->addDereferenceableParamAttr(2, bytes_read(*callee.getArg(1)));
    function->setUWTableKind(llvm::UWTableKind::Async);
    // A group's frame can be larger than the guard below a thread's stack.
    function->addFnAttr("probe-stack", "inline-asm");
    SetInsertPoint(llvm::BasicBlock::Create(Context, "entry", function));
    queue = CreateAlloca(llvm::ArrayType::get(getInt64Ty(), queue_fields));
    write(queue_next, begin());
    write(queue_saving, getInt64(0));
    write(queue_sampled, getInt64(0));
  }

  llvm::Value* begin() const { return function->getArg(0); }
  llvm::Value* end() const { return function->getArg(1); }
  llvm::Value* arguments() const { return function->getArg(2); }

  /// Repeats `turn` for as long as `goes_on` gives true.
  void repeat(llvm::function_ref<llvm::Value*()> goes_on, llvm::function_ref<void()> turn) {
    auto* test = llvm::BasicBlock::Create(Context, "test", function);
    CreateBr(test);
    SetInsertPoint(test);
    when(goes_on(), turn, test);
  }

  void when(llvm::Value* condition, llvm::function_ref<void()> action, llvm::BasicBlock* then_to = nullptr) {
    auto* yes = llvm::BasicBlock::Create(Context, "", function);
    auto* after = llvm::BasicBlock::Create(Context, "", function);
    CreateCondBr(condition, yes, after);
    SetInsertPoint(yes);
    action();
    CreateBr(then_to != nullptr ? then_to : after);
    SetInsertPoint(after);
  }

  llvm::Value* read(QueueField field) { return read_queue(*this, queue, field); }
  void write(QueueField field, llvm::Value* value) { write_queue(*this, queue, field, value); }
  llvm::Value* next() { return read(queue_next); }
  llvm::Value* has_items() { return CreateICmpSLT(next(), end()); }
  llvm::Value* items_up_to(unsigned most) {
    return CreateBinaryIntrinsic(llvm::Intrinsic::smin, CreateNSWSub(end(), next()), getInt64(most));
  }
  void advance(llvm::Value* items) { write(queue_next, CreateNSWAdd(next(), items)); }

  llvm::Value* queue;
  llvm::Function* function;
};

unsigned lanes_of(const llvm::Function& form) {
  return llvm::cast<llvm::FixedVectorType>(form.getArg(2)->getType())->getNumElements();
}

class VectorLoop : public RangeLoop {
 public:
  VectorLoop(const GroupForms& forms, unsigned lanes, VectorUnit unit)
      : RangeLoop(*forms.general), forms_(forms), lanes_(lanes), unit_(unit) {}

  llvm::Function& build() {
    // Without one LLVM does not align the frame for spilt registers, so each of them straddles two cache
    // lines.
    function->addFnAttr("frame-pointer", "all");
    if (forms_.output) head_end_ = first_aligned(*forms_.output);
    repeat([&] { return has_items(); },
           [&] {
             if (forms_.regular != nullptr) when(CreateNot(is_in_head()), [&] { run_regular_groups(); });
             when(has_items(), [&] { run_any_group(); });
             if (forms_.regrouped) regroup_if_it_pays();
           });
    CreateRetVoid();
    for (llvm::CallInst* call : calls_) {
      llvm::InlineFunctionInfo info;
      llvm::InlineFunction(*call, info);
    }
    return *function;
  }

 private:
  llvm::Value* run(llvm::Function& form, llvm::Value* mask = nullptr) {
    if (mask == nullptr) mask = llvm::Constant::getAllOnesValue(form.getArg(2)->getType());
    write(queue_taken, getInt64(lanes_of(form)));
    return calls_.emplace_back(CreateCall(&form, {next(), arguments(), mask, queue}));
  }

  llvm::Value* first_aligned(Output output) {
    llvm::Value* array =
        CreateLoad(getInt64Ty(), CreatePtrAdd(arguments(), getInt64(output.argument_offset)));
    llvm::Value* address = CreateAdd(array, CreateMul(begin(), getInt64(output.element_bytes)));
    const std::uint64_t alignment = std::min<std::uint64_t>(unit_.bits / 8, lanes_ * output.element_bytes);
    return CreateAdd(
        begin(), CreateUDiv(CreateAnd(CreateNeg(address), alignment - 1), getInt64(output.element_bytes)));
  }

  llvm::Value* is_in_head() { return forms_.output ? CreateICmpSLT(next(), head_end_) : getFalse(); }

  void run_regular_groups() {
    auto* test = llvm::BasicBlock::Create(Context, "regular", function);
    llvm::Value* limit = CreateBinaryIntrinsic(llvm::Intrinsic::smin, end(), getInt64(regular_items));
    llvm::Value* last_start = CreateNSWSub(limit, getInt64(lanes_of(*forms_.regular)));
    CreateBr(test);
    SetInsertPoint(test);
    when(CreateICmpSLE(next(), last_start), [&] {
      CreateAssumption(CreateICmpULT(next(), getInt64(regular_items)));
      for (llvm::Function* form : {forms_.regular, forms_.even}) {
        if (form != nullptr) when(run(*form), [&] { advance(read(queue_taken)); }, test);
      }
    });
  }

  void run_any_group() {
    llvm::Value* limit = CreateSelect(is_in_head(), CreateSub(head_end_, next()), getInt64(lanes_));
    llvm::Value* items = CreateBinaryIntrinsic(llvm::Intrinsic::smin, items_up_to(lanes_), limit);
    run(*forms_.general, first_lanes(*this, items, lanes_, unit_));
    advance(CreateBinaryIntrinsic(llvm::Intrinsic::smin, read(queue_taken), items));
  }

  void regroup_if_it_pays() {
    llvm::Value* saving = CreateSub(read(queue_saving), getInt64(forms_.regrouped->overhead));
    llvm::Value* sampled = CreateAdd(read(queue_sampled), getInt64(1));
    write(queue_saving, saving);
    write(queue_sampled, sampled);
    llvm::Value* is_due = CreateIsNull(CreateURem(sampled, getInt64(groups_in_sample)));
    when(CreateAnd({is_due, CreateICmpSGT(saving, getInt64(0)), has_items()}), [&] {
      write(queue_end, CreateNSWAdd(next(), items_up_to(groups_in_stretch * lanes_)));
      // It ends early if all of its lanes leave by rare paths.
      repeat([&] { return CreateICmpSLT(next(), read(queue_end)); }, [&] { run(*forms_.regrouped->group); });
    });
  }

  const GroupForms& forms_;
  unsigned lanes_;
  VectorUnit unit_;
  llvm::Value* head_end_ = begin();
  llvm::SmallVector<llvm::CallInst*> calls_;
};

}  // namespace

std::optional<Output> find_output(const Plan& plan) {
  using namespace llvm::PatternMatch;
  if (plan.body.getInstructionCount() > max_instructions_to_align) return std::nullopt;
  std::optional<Output> output;
  for (const llvm::Instruction& instruction : llvm::instructions(plan.body)) {
    const Form form = plan.form(instruction);
    // Groups had better start with the rows of a grid.
    if (form == Form::vector_math || (instruction.isIntDivRem() && plan.shape(&instruction).is_strided()))
      return std::nullopt;
    if (output || form != Form::contiguous || !llvm::isa<llvm::StoreInst>(instruction)) continue;
    const llvm::Value* address = llvm::getLoadStorePointerOperand(&instruction);
    const auto index = m_Specific(plan.body.getArg(0));
    llvm::Value* argument = nullptr;
    llvm::APInt offset(64, 0);
    if (match(address,
              m_PtrAdd(m_Load(m_Value(argument)), m_CombineOr(index, m_BinOp(index, m_ConstantInt())))) &&
        argument->stripAndAccumulateConstantOffsets(plan.body.getDataLayout(), offset, true) ==
            plan.body.getArg(1)) {
      output = {offset.getZExtValue(), static_cast<std::uint64_t>(plan.shape(address).stride)};
    }
  }
  return output;
}

llvm::Function& build_scalar_loop(llvm::Function& item, bool may_vectorise) {
  RangeLoop loop(item);
  loop.repeat(
      [&] { return loop.has_items(); },
      [&] {
        loop.CreateCall(&item, {loop.next(), loop.arguments()})->setCallingConv(item.getCallingConv());
        loop.advance(loop.getInt64(1));
      });
  loop.CreateRetVoid();
  if (!may_vectorise) {
    const llvm::LoopInfo loops((llvm::DominatorTree(*loop.function)));
    llvm::addStringMetadataToLoop(*loops.begin(), "llvm.loop.isvectorized", 1);
  }
  return *loop.function;
}

llvm::Function& build_vector_loop(const GroupForms& forms, unsigned lanes, VectorUnit unit) {
  return VectorLoop(forms, lanes, unit).build();
}

}  // namespace ferry::compiler::cpu
