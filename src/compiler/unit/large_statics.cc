#include "compiler/unit/large_statics.hpp"

#include <llvm/IR/IRBuilder.h>

#include "compiler/unit/embed.hpp"
#include "format/device.hpp"
#include "format/large_statics.hpp"

namespace ferry::compiler {
namespace {

constexpr const char* list_name = "ferry.large_statics";

/// Where another file's definition could win, the pages might not be the array's own.
bool may_have_own_pages(const llvm::GlobalVariable& variable) {
  return variable.hasExactDefinition() && !variable.isWeakForLinker() && variable.isDSOLocal() &&
         !variable.hasAppendingLinkage() && !variable.isConstant() && !variable.isThreadLocal() &&
         !variable.hasSection() && variable.getAddressSpace() == 0;
}

llvm::GlobalVariable* pad(llvm::GlobalVariable& variable, std::uint64_t bytes) {
  llvm::Module& module = *variable.getParent();
  llvm::Type* padding = llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), bytes);
  llvm::Constant* contents =
      llvm::ConstantStruct::getAnon({variable.getInitializer(), llvm::Constant::getNullValue(padding)}, true);
  auto* padded = new llvm::GlobalVariable(module, contents->getType(), false, variable.getLinkage(), contents,
                                          "", &variable);
  padded->copyAttributesFrom(&variable);
  padded->copyMetadata(&variable, 0);
  padded->setAlignment(std::max(variable.getAlign().valueOrOne(), llvm::Align(abi::page_size)));
  padded->takeName(&variable);
  variable.replaceAllUsesWith(padded);
  variable.eraseFromParent();
  return padded;
}

}  // namespace

void announce_large_statics(llvm::Module& module) {
  if (module.getNamedGlobal(list_name) != nullptr) return;
  llvm::IRBuilder<> constants(module.getContext());
  std::vector<llvm::Constant*> list;
  for (llvm::GlobalVariable& variable : llvm::make_early_inc_range(module.globals())) {
    if (!may_have_own_pages(variable)) continue;
    const std::uint64_t size = module.getDataLayout().getTypeAllocSize(variable.getValueType());
    if (size < abi::least_large_static) continue;
    const std::uint64_t whole = llvm::alignTo(size, abi::page_size);
    list.push_back(llvm::ConstantStruct::getAnon({pad(variable, whole - size), constants.getInt64(whole)}));
  }
  if (list.empty()) return;
  list.push_back(llvm::Constant::getNullValue(list.front()->getType()));
  llvm::Constant* entries =
      llvm::ConstantArray::get(llvm::ArrayType::get(list.front()->getType(), list.size()), list);
  register_while_loaded(module,
                        new llvm::GlobalVariable(module, entries->getType(), true,
                                                 llvm::GlobalValue::PrivateLinkage, entries, list_name),
                        "ferry_register_statics", "ferry_unregister_statics");
}

}  // namespace ferry::compiler
