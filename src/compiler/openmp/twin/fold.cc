#include "compiler/openmp/twin/fold.hpp"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/openmp/loop/libomp.hpp"

namespace ferry::compiler::openmp {
namespace {

using llvm::Instruction;
using llvm::Value;

/// Leaves the builder after the loop.
void repeat(llvm::IRBuilder<>& builder, Value* count, const auto& write_turn) {
  Instruction* end = &*builder.GetInsertPoint();
  Instruction* unless_empty = llvm::SplitBlockAndInsertIfThen(builder.CreateIsNotNull(count), end, false);
  const auto [inside, index] = llvm::SplitBlockAndInsertSimpleForLoop(count, unless_empty->getIterator());
  builder.SetInsertPoint(inside);
  write_turn(index);
  builder.SetInsertPoint(end);
}

/// Writes the code that adds one partial result to a whole.
struct Combiner {
  const Plan& plan;
  const Layout& layout;
  llvm::IRBuilder<>& builder;
  llvm::function_ref<Value*(Value* value)> common;
  llvm::function_ref<Value*(Value* variable)> whole_of;
  bool is_whole_partial;

  void add(Value* partial) {
    llvm::DenseMap<Value*, Value*> replaces;
    for (const bool are_companions : {false, true}) {
      for (const Carried& number : plan.carried) {
        if (number.kind != Carried::scratch && (number.kind == Carried::companion) == are_companions)
          add_number(number, part_of(partial, number.phi), replaces);
      }
    }
    if (plan.reduce != nullptr) {
      builder.CreateCall(
          combiner_of(*plan.reduce),
          {make_list(whole_of), make_list([&](Value* variable) { return part_of(partial, variable); })});
    }
    for (const Private& memory : plan.memory) {
      if (memory.kind == Private::reduction && memory.destructor != nullptr)
        call_again(*memory.destructor, part_of(partial, memory.root), builder);
      if (memory.kind == Private::tally) add_tally(memory, part_of(partial, memory.root));
    }
  }

  Value* part_of(Value* partial, Value* variable) {
    return builder.CreateInBoundsPtrAdd(partial, common(layout.result_for(variable).offset));
  }

  void add_number(const Carried& number, Value* place, llvm::DenseMap<Value*, Value*>& replaces) {
    llvm::Type* type = number.phi->getType();
    Value* whole = whole_of(number.phi);
    Value* old = builder.CreateLoad(type, whole);
    Value* part = builder.CreateLoad(type, place);
    Value* next = nullptr;
    if (number.kind == Carried::accumulated) {
      next = number.opcode == Instruction::Call
                 ? builder.CreateBinaryIntrinsic(number.intrinsic, old, part)
                 : builder.CreateBinOp(static_cast<Instruction::BinaryOps>(number.opcode), old, part);
    } else if (number.kind == Carried::companion) {
      next = builder.CreateSelect(replaces.lookup(number.leader), part, old);
    } else {
      Value* flag =
          builder.CreateLoad(builder.getInt8Ty(), builder.CreateConstInBoundsGEP1_64(type, place, 1));
      Value* wins = builder.CreateIsNotNull(flag);
      if (number.kind == Carried::extreme)
        wins = builder.CreateLogicalAnd(wins, builder.CreateCmp(number.beats, part, old));
      next = builder.CreateSelect(replaces[number.phi] = wins, part, old);
      if (is_whole_partial) {
        Value* wholes_flag = builder.CreateConstInBoundsGEP1_64(type, whole, 1);
        builder.CreateStore(builder.CreateOr(flag, builder.CreateLoad(flag->getType(), wholes_flag)),
                            wholes_flag);
      }
    }
    builder.CreateStore(next, whole);
  }

  Value* make_list(llvm::function_ref<Value*(Value* variable)> address_of) {
    const std::vector<llvm::StoreInst*> entries = entries_of(*plan.reduce);
    llvm::BasicBlock& start = builder.GetInsertBlock()->getParent()->getEntryBlock();
    Value* list = llvm::IRBuilder<>(&start, start.begin())
                      .CreateAlloca(llvm::ArrayType::get(builder.getPtrTy(), entries.size()));
    for (const auto [place, entry] : llvm::enumerate(entries)) {
      Value* word = entry->getValueOperand()->stripInBoundsOffsets();
      if (llvm::isa<llvm::AllocaInst>(word)) {
        word = address_of(word);
      } else if (auto* length = llvm::dyn_cast<llvm::IntToPtrInst>(word)) {
        word = builder.CreateIntToPtr(common(length->getOperand(0)), builder.getPtrTy());
      }
      builder.CreateStore(word, builder.CreateConstInBoundsGEP1_64(builder.getPtrTy(), list, place));
    }
    return list;
  }

  void add_tally(const Private& memory, Value* part) {
    llvm::Type* element = memory.element;
    Value* whole = whole_of(memory.root);
    Value* width = builder.getInt64(memory.root->getDataLayout().getTypeAllocSize(element));
    repeat(builder, builder.CreateUDiv(common(layout.result_for(memory.root).size), width),
           [&](Value* index) {
             Value* place = builder.CreateGEP(element, whole, index);
             Value* old = builder.CreateLoad(element, place);
             Value* more = builder.CreateLoad(element, builder.CreateGEP(element, part, index));
             builder.CreateStore(
                 element->isFPOrFPVectorTy() ? builder.CreateFAdd(old, more) : builder.CreateAdd(old, more),
                 place);
           });
  }
};

}  // namespace

llvm::Function* build_fold(const Plan& plan, Layout& layout) {
  if (!plan.has_results()) return nullptr;
  llvm::IRBuilder<> builder(plan.loop.header->getContext());
  llvm::Function* fold =
      create_beside(*plan.loop.header->getParent(),
                    {builder.getPtrTy(), builder.getPtrTy(), builder.getInt64Ty()}, "ferry.fold");
  fold->addParamAttr(1, llvm::Attribute::NoAlias);
  builder.SetInsertPoint(llvm::IRBuilder<>(&fold->getEntryBlock()).CreateRetVoid());
  Value* closure = fold->getArg(0);
  const auto common = [&](Value* value) { return layout.read_common(value, builder, closure); };
  const auto whole_of = [&](Value* variable) -> Value* {
    const std::uint64_t own = layout.result_for(variable).own;
    return llvm::isa<llvm::PHINode>(variable) ? builder.CreateInBoundsPtrAdd(closure, builder.getInt64(own))
                                              : load_fixed(builder, builder.getPtrTy(), closure, own);
  };
  repeat(builder, fold->getArg(2), [&](Value* index) {
    Combiner{plan, layout, builder, common, whole_of, false}.add(builder.CreateInBoundsPtrAdd(
        fold->getArg(1), builder.CreateNUWMul(index, common(layout.partial_bytes))));
  });
  return fold;
}

llvm::Function* build_merge(const Plan& plan, Layout& layout) {
  using abi::openmp::Partials;
  if (layout.plain_partial_bytes == 0) return nullptr;
  llvm::IRBuilder<> builder(plan.loop.header->getContext());
  llvm::Function* merge =
      create_beside(*plan.loop.header->getParent(),
                    {builder.getInt64Ty(), builder.getPtrTy(), builder.getPtrTy()}, "ferry.merge");
  builder.SetInsertPoint(llvm::IRBuilder<>(&merge->getEntryBlock()).CreateRetVoid());
  Value* bytes = builder.getInt64(layout.plain_partial_bytes);
  Value* partials = load_fixed(builder, builder.getPtrTy(), merge->getArg(1), offsetof(Partials, table));
  Value* width = load_fixed(builder, builder.getInt64Ty(), merge->getArg(1), offsetof(Partials, width));
  Value* groups = load_fixed(builder, builder.getInt64Ty(), merge->getArg(1), offsetof(Partials, groups));
  Value* first = merge->getArg(0);
  const auto partial_at = [&](Value* index) {
    return builder.CreateInBoundsPtrAdd(partials, builder.CreateNUWMul(index, bytes));
  };
  Value* whole = builder.CreateLoad(builder.getPtrTy(), merge->getArg(2));
  builder.CreateMemCpy(whole, layout.partial_alignment, partial_at(first), layout.partial_alignment, bytes);

  const auto constant = [](Value* value) { return value; };
  const auto whole_of = [&](Value* variable) {
    return builder.CreateInBoundsPtrAdd(whole, layout.result_for(variable).offset);
  };
  Value* second = builder.CreateNUWAdd(first, groups);
  repeat(builder, builder.CreateNUWSub(width, builder.getInt64(1)), [&](Value* index) {
    Combiner{plan, layout, builder, constant, whole_of, true}.add(
        partial_at(builder.CreateNUWAdd(second, builder.CreateNUWMul(index, groups))));
  });
  return merge;
}

}  // namespace ferry::compiler::openmp
