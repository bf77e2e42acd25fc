#include "compiler/gpu/legalise/computed_gotos.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Transforms/Utils/GlobalStatus.h>

#include "compiler/ir/rewriting.hpp"
#include "format/lacks.hpp"

namespace ferry::compiler {
namespace {

void find_tables(llvm::Constant& constant, llvm::SetVector<llvm::GlobalVariable*>& tables) {
  for (llvm::User* user : constant.users()) {
    if (auto* table = llvm::dyn_cast<llvm::GlobalVariable>(user)) {
      tables.insert(table);
    } else if (auto* outer = llvm::dyn_cast<llvm::Constant>(user)) {
      find_tables(*outer, tables);
    }
  }
}

bool is_never_written(const llvm::GlobalVariable& table) {
  llvm::GlobalStatus status;
  return table.isConstant() || (!llvm::GlobalStatus::analyzeGlobal(&table, status) &&
                                status.StoredType == llvm::GlobalStatus::NotStored);
}

void copy_to_device(llvm::GlobalVariable& table) {
  auto* copy = new llvm::GlobalVariable(*table.getParent(), table.getValueType(), /*isConstant=*/true,
                                        llvm::GlobalValue::PrivateLinkage, table.getInitializer(), "labels");
  copy->setAlignment(table.getAlign());
  table.replaceAllUsesWith(copy);
}

using Numbers = llvm::DenseMap<const llvm::BasicBlock*, llvm::ConstantInt*>;

void lower(llvm::IndirectBrInst& jump, const Numbers& numbers) {
  llvm::IRBuilder<> builder(&jump);
  llvm::BasicBlock* unknown = llvm::BasicBlock::Create(jump.getContext(), "", jump.getFunction());
  llvm::SwitchInst* dispatch =
      builder.CreateSwitch(builder.CreatePtrToInt(jump.getAddress(), builder.getInt64Ty()), unknown);
  llvm::SmallPtrSet<llvm::BasicBlock*, 16> seen;
  for (llvm::BasicBlock* label : jump.successors()) {
    if (numbers.contains(label) && seen.insert(label).second) {
      dispatch->addCase(numbers.at(label), label);
    } else {
      label->removePredecessor(jump.getParent(), /*KeepOneInputPHIs=*/true);
    }
  }
  builder.SetInsertPoint(unknown);
  call_by_name(builder, decline_name, builder.getVoidTy(),
               {builder.getInt32(static_cast<std::uint32_t>(abi::Lack::label))});
  builder.CreateUnreachable();
  jump.eraseFromParent();
}

}  // namespace

void lower_computed_gotos(llvm::Module& module) {
  Numbers numbers;
  llvm::SetVector<llvm::GlobalVariable*> tables;
  for (llvm::Function& function : module) {
    for (llvm::BasicBlock& block : function) {
      llvm::BlockAddress* address = llvm::BlockAddress::lookup(&block);
      if (address == nullptr) continue;
      find_tables(*address, tables);
      llvm::ConstantInt* number =
          llvm::ConstantInt::get(llvm::Type::getInt64Ty(module.getContext()), numbers.size() + 1);
      numbers[&block] = number;
      // So that a difference between labels folds to a number.
      llvm::ConstantExpr::getPtrToInt(address, number->getType())->replaceAllUsesWith(number);
      address->replaceAllUsesWith(llvm::ConstantExpr::getIntToPtr(number, address->getType()));
      address->destroyConstant();
    }
  }
  for (llvm::GlobalVariable* table : tables) {
    if (is_never_written(*table)) copy_to_device(*table);
  }
  for (llvm::IndirectBrInst* jump : instructions_of<llvm::IndirectBrInst>(module)) lower(*jump, numbers);
}

}  // namespace ferry::compiler
