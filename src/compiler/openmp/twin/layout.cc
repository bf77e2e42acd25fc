#include "compiler/openmp/twin/layout.hpp"

#include "compiler/openmp/loop/libomp.hpp"

namespace ferry::compiler::openmp {
namespace {

constexpr std::uint64_t most_plain_bytes = 256;

llvm::Value* size_of(llvm::Instruction& root, llvm::IRBuilder<>& builder) {
  if (auto* local = llvm::dyn_cast<llvm::AllocaInst>(&root)) {
    return builder.CreateMul(
        builder.CreateZExt(local->getArraySize(), builder.getInt64Ty()),
        builder.getInt64(root.getDataLayout().getTypeAllocSize(local->getAllocatedType())));
  }
  if (callee_name(&root) == "calloc") return builder.CreateMul(root.getOperand(0), root.getOperand(1));
  return root.getOperand(callee_name(&root) == "aligned_alloc" ? 1 : 0);
}

llvm::Value* round_up(llvm::Value* size, llvm::Align alignment, llvm::IRBuilder<>& builder) {
  return builder.CreateAnd(builder.CreateAdd(size, builder.getInt64(alignment.value() - 1)),
                           -alignment.value());
}

}  // namespace

Layout::Layout(const Plan& plan) : loop_(plan.loop), dominators_(*loop_.start->getFunction()) {
  llvm::IRBuilder<> builder(loop_.start);
  const llvm::DataLayout& sizes = loop_.start->getDataLayout();
  bounds = find_bounds(loop_, builder);

  partial_bytes = builder.getInt64(0);
  const auto add_result = [&](llvm::Value* variable, llvm::Value* size, llvm::Align alignment) {
    llvm::Value* offset = round_up(partial_bytes, alignment, builder);
    partial_bytes = builder.CreateAdd(offset, size);
    partial_alignment = std::max(partial_alignment, alignment);
    const std::uint64_t own =
        take_room(sizes.getTypeAllocSize(variable->getType()), sizes.getPrefTypeAlign(variable->getType()));
    results_.insert({variable, {own, offset, size}});
    return own;
  };
  for (const Carried& number : plan.carried) {
    if (number.kind == Carried::scratch) continue;
    llvm::Type* type = number.phi->getType();
    const bool has_flag = number.kind == Carried::latest || number.kind == Carried::extreme;
    llvm::Value* size = builder.getInt64(sizes.getTypeAllocSize(type) + (has_flag ? 1 : 0));
    entries_.emplace_back(number.entry, add_result(number.phi, size, sizes.getPrefTypeAlign(type)));
  }
  // Those of fixed size come first, so that their offsets are constants.
  for (const bool is_fixed : {true, false}) {
    for (const Private& memory : plan.memory) {
      const auto* local = llvm::dyn_cast<llvm::AllocaInst>(memory.root);
      if ((memory.kind != Private::reduction && memory.kind != Private::tally) ||
          (local != nullptr && local->isStaticAlloca()) != is_fixed)
        continue;
      if (!dominators_.dominates(memory.root, loop_.start))
        throw Obstacle{"it may or may not have a private array"};
      add_result(memory.root, size_of(*memory.root, builder),
                 local != nullptr ? local->getAlign() : llvm::Align(64));
    }
  }
  partial_bytes = round_up(partial_bytes, partial_alignment, builder);
  const auto* bytes = llvm::dyn_cast<llvm::ConstantInt>(partial_bytes);
  if (bytes != nullptr && bytes->getZExtValue() <= most_plain_bytes && !plan.has_objects())
    plain_partial_bytes = bytes->getZExtValue();
  common_begin = end;
}

std::uint64_t Layout::take_room(std::uint64_t size, llvm::Align alignment) {
  alignment_ = std::max(alignment_, alignment);
  end = llvm::alignTo(end, alignment) + size;
  return end - size;
}

llvm::Value* Layout::read_common(llvm::Value* value, llvm::IRBuilder<>& builder, llvm::Value* closure) {
  if (!llvm::isa<llvm::Instruction, llvm::Argument>(value)) return value;
  llvm::Type* type = value->getType();
  if (!type->isSized() || !dominators_.dominates(value, loop_.start))
    throw Obstacle{"it uses a value that each chunk computes"};
  const llvm::DataLayout& sizes = loop_.start->getDataLayout();
  if (!values_.contains(value))
    values_[value] = take_room(sizes.getTypeAllocSize(type), sizes.getPrefTypeAlign(type));
  auto* load = llvm::cast<llvm::Instruction>(load_fixed(builder, type, closure, values_[value]));
  // A variable that the region shares can be read anywhere.
  if (const auto* shared = llvm::dyn_cast<llvm::Argument>(value);
      shared != nullptr && type->isPointerTy() && shared->getDereferenceableBytes() != 0) {
    const auto note = [&](unsigned kind, std::uint64_t number) {
      load->setMetadata(kind, llvm::MDNode::get(load->getContext(),
                                                llvm::ConstantAsMetadata::get(builder.getInt64(number))));
    };
    note(llvm::LLVMContext::MD_dereferenceable, shared->getDereferenceableBytes());
    note(llvm::LLVMContext::MD_align, shared->getParamAlign().valueOrOne().value());
  }
  return load;
}

llvm::Value* Layout::find_copy(llvm::AllocaInst& variable, llvm::IRBuilder<>& builder, llvm::Value* closure) {
  if (!copies_.contains(&variable))
    copies_[&variable] =
        take_room(*variable.getAllocationSize(variable.getDataLayout()), variable.getAlign());
  return builder.CreateInBoundsPtrAdd(closure, builder.getInt64(copies_[&variable]));
}

llvm::Value* Layout::write_closure(llvm::IRBuilder<>& builder) const {
  llvm::BasicBlock& entry = loop_.start->getFunction()->getEntryBlock();
  llvm::AllocaInst* closure =
      llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(llvm::ArrayType::get(builder.getInt8Ty(), end));
  closure->setAlignment(alignment_);
  const auto at = [&](std::uint64_t offset) {
    return builder.CreateInBoundsPtrAdd(closure, builder.getInt64(offset));
  };
  builder.CreateMemSet(closure, builder.getInt8(0), end, alignment_);  // the gaps are compared too
  for (const auto& [value, offset] : values_) builder.CreateStore(value, at(offset));
  for (const auto& [variable, offset] : copies_) {
    builder.CreateMemCpy(at(offset), variable->getAlign(), variable, variable->getAlign(),
                         *variable->getAllocationSize(variable->getDataLayout()));
  }
  for (const auto& [variable, result] : results_) {
    if (!llvm::isa<llvm::PHINode>(variable)) builder.CreateStore(variable, at(result.own));
  }
  for (const auto& [entry_use, offset] : entries_) builder.CreateStore(entry_use->get(), at(offset));
  return closure;
}

}  // namespace ferry::compiler::openmp
