#include "compiler/gpu/legalise/x86/variadic_calls.hpp"

#include <llvm/IR/IntrinsicInst.h>

#include "compiler/gpu/legalise/x86/argument_classes.hpp"
#include "compiler/ir/rewriting.hpp"

namespace ferry::compiler {
namespace {

// One stack block holds everything:  | va_list | 6 integer registers | 8 vector registers | the rest |
//                                    0         32                    80                   208
constexpr unsigned list_bytes = 24;
constexpr unsigned registers_at = 32;
constexpr unsigned integer_bytes = 6 * 8;
constexpr unsigned register_bytes = integer_bytes + (8 * 16);
constexpr unsigned rest_at = registers_at + register_bytes;
constexpr llvm::Align list_alignment = llvm::Align::Constant<8>();

/// Deals out places in the block, as the convention deals out registers.
struct Places {
  unsigned next_integer = 0;
  unsigned next_vector = integer_bytes;
  std::uint64_t next_in_memory = rest_at;
  llvm::Align alignment{16};

  std::uint64_t take(const llvm::CallBase& call, unsigned index) {
    const llvm::DataLayout& layout = call.getDataLayout();
    llvm::Type* copied = call.getParamByValType(index);
    llvm::Type* type = copied != nullptr ? copied : call.getArgOperand(index)->getType();
    const std::uint64_t bytes = llvm::alignTo(layout.getTypeAllocSize(type), 8);
    const ArgumentClass kind = classify(type, copied != nullptr);
    if (kind == ArgumentClass::integer && next_integer + bytes <= integer_bytes) {
      return registers_at + std::exchange(next_integer, next_integer + bytes);
    }
    if (kind == ArgumentClass::vector && bytes <= 16 && next_vector < register_bytes) {
      return registers_at + std::exchange(next_vector, next_vector + 16);
    }
    if (index < call.getFunctionType()->getNumParams()) return 0;  // va_start skips named stack arguments
    const llvm::Align wanted =
        copied != nullptr ? call.getParamAlign(index).valueOrOne() : layout.getABITypeAlign(type);
    alignment = std::max(alignment, wanted);
    next_in_memory = llvm::alignTo(next_in_memory, wanted);
    return std::exchange(next_in_memory, next_in_memory + bytes);
  }
};

/// A function's calls share one, or a few dozen would fill its frame.
using Blocks = llvm::DenseMap<const llvm::Function*, llvm::AllocaInst*>;

void pass_list(llvm::CallInst& call, llvm::Function& callee, Blocks& blocks) {
  llvm::IRBuilder<> builder(&call);
  llvm::AllocaInst*& block = blocks[call.getFunction()];
  if (block == nullptr) block = add_local(*call.getFunction(), llvm::ArrayType::get(builder.getInt8Ty(), 0));
  const auto at = [&](std::uint64_t offset) {
    return builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), block, offset);
  };
  builder.CreateLifetimeStart(block);

  const unsigned named = call.getFunctionType()->getNumParams();
  Places places;
  llvm::SmallVector<llvm::Value*> arguments;
  llvm::SmallVector<llvm::AttributeSet> attributes;
  for (unsigned index = 0; index < named; ++index) {
    places.take(call, index);
    arguments.push_back(call.getArgOperand(index));
    attributes.push_back(call.getParamAttributes(index));
  }
  builder.CreateStore(builder.getInt32(places.next_integer), at(0));
  builder.CreateStore(builder.getInt32(places.next_vector), at(4));
  builder.CreateStore(at(rest_at), at(8));
  builder.CreateStore(at(registers_at), at(16));

  for (unsigned index = named; index < call.arg_size(); ++index) {
    llvm::Value* place = at(places.take(call, index));
    if (llvm::Type* copied = call.getParamByValType(index)) {
      builder.CreateMemCpy(place, list_alignment, call.getArgOperand(index), llvm::Align(),
                           call.getDataLayout().getTypeAllocSize(copied));
    } else {
      builder.CreateAlignedStore(call.getArgOperand(index), place, list_alignment);
    }
  }
  block->setAllocatedType(llvm::ArrayType::get(
      builder.getInt8Ty(),
      std::max(places.next_in_memory, block->getAllocatedType()->getArrayNumElements())));
  block->setAlignment(std::max(places.alignment, block->getAlign()));

  arguments.push_back(block);
  llvm::CallInst* direct = builder.CreateCall(&callee, arguments);
  direct->setCallingConv(callee.getCallingConv());
  direct->setAttributes(llvm::AttributeList::get(call.getContext(), {}, call.getRetAttributes(), attributes));
  builder.CreateLifetimeEnd(block);
  replace(call, direct);
}

/// A virtual function's thunk passes its `...` on by a tail call, which names none of them.
bool forwards_arguments(const llvm::Function& function) {
  return llvm::any_of(
      function, [](const llvm::BasicBlock& block) { return block.getTerminatingMustTailCall() != nullptr; });
}

void take_list(llvm::Function& variadic, Blocks& blocks) {
  const std::vector<llvm::CallBase*> calls = calls_of(variadic);
  llvm::SmallVector<llvm::Type*> parameters(variadic.getFunctionType()->params());
  parameters.push_back(llvm::PointerType::getUnqual(variadic.getContext()));
  blocks.erase(&variadic);
  llvm::Function& function =
      change_type(variadic, llvm::FunctionType::get(variadic.getReturnType(), parameters, false));
  function.removeFnAttr(llvm::Attribute::Memory);

  for (llvm::VAStartInst* start : instructions_of<llvm::VAStartInst>(function)) {
    llvm::IRBuilder<>(start).CreateMemCpy(start->getArgList(), list_alignment,
                                          function.getArg(function.arg_size() - 1), list_alignment,
                                          list_bytes);
    start->eraseFromParent();
  }
  for (llvm::CallBase* call : calls) pass_list(llvm::cast<llvm::CallInst>(*call), function, blocks);
}

}  // namespace

void lower_variadic_calls(llvm::Module& module) {
  Blocks blocks;
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    if (function.isVarArg() && !function.isDeclaration() && !forwards_arguments(function))
      take_list(function, blocks);
  }
  for (llvm::IntrinsicInst* call : instructions_of<llvm::IntrinsicInst>(module)) {
    if (auto* copy = llvm::dyn_cast<llvm::VACopyInst>(call)) {
      llvm::IRBuilder<>(copy).CreateMemCpy(copy->getDest(), list_alignment, copy->getSrc(), list_alignment,
                                           list_bytes);
    }
    if (llvm::isa<llvm::VACopyInst, llvm::VAEndInst>(call)) call->eraseFromParent();
  }
}

}  // namespace ferry::compiler
