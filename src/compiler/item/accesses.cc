#include "compiler/item/accesses.hpp"

#include <llvm/IR/IntrinsicInst.h>

#include "compiler/item/argument_words.hpp"

namespace ferry::compiler {

llvm::SmallVector<Access, 2> accesses_of(llvm::Instruction& instruction) {
  const auto size_of = [&](llvm::Type* type) {
    return llvm::ConstantInt::get(llvm::Type::getInt64Ty(type->getContext()),
                                  instruction.getDataLayout().getTypeStoreSize(type));
  };
  const auto use = [&](unsigned operand) { return &instruction.getOperandUse(operand); };
  if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
    return {{use(0), size_of(load->getType()), load->getAlign(), false}};
  }
  if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
    return {{use(1), size_of(store->getValueOperand()->getType()), store->getAlign(), true}};
  }
  if (auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction)) {
    return {{use(0), size_of(update->getType()), update->getAlign(), true}};
  }
  if (auto* exchange = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction)) {
    return {{use(0), size_of(exchange->getCompareOperand()->getType()), exchange->getAlign(), true}};
  }
  llvm::SmallVector<Access, 2> accesses;
  if (auto* block = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) {
    if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(block)) {
      accesses.push_back({use(1), copy->getLength(), copy->getSourceAlign().valueOrOne(), false});
    }
    accesses.push_back({use(0), block->getLength(), block->getDestAlign().valueOrOne(), true});
  } else if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
    for (unsigned argument = 0; argument < call->arg_size(); ++argument) {
      if (llvm::Type* type = call->getParamByValType(argument)) {
        accesses.push_back({use(argument), size_of(type), call->getParamAlign(argument).valueOrOne(), false});
      }
    }
  }
  return accesses;
}

std::optional<abi::Range> range_of(const Job& job, const Access& access) {
  const auto* size = llvm::dyn_cast<llvm::ConstantInt>(access.size);
  if (size == nullptr || access.instruction().getFunction() != job.item) return std::nullopt;
  const std::optional<Linear> address = decompose(job, **access.pointer);
  if (!address) return std::nullopt;
  return abi::Range{address->expression, static_cast<std::int64_t>(address->per_item), size->getZExtValue(),
                    static_cast<std::uint32_t>(access.alignment.value()),
                    access.writes ? abi::Range::written : abi::Range::read};
}

void add_range(Job& job, const abi::Range& range) {
  if (!llvm::is_contained(job.kernel.recipe.ranges, range)) job.kernel.recipe.ranges.push_back(range);
}

}  // namespace ferry::compiler
