#include "compiler/gpu/stops/device_calls.hpp"

#include <llvm/Transforms/Utils/Local.h>

#include "compiler/ir/source_lines.hpp"

namespace ferry::compiler {

llvm::CallInst* call_device(llvm::IRBuilderBase& builder, llvm::StringRef name, llvm::Type* result,
                            llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::SmallVector<llvm::Type*> types;
  for (const llvm::Value* argument : arguments) types.push_back(argument->getType());
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  llvm::CallInst* call =
      builder.CreateCall(module.getOrInsertFunction(("ferry_device_" + name).str(),
                                                    llvm::FunctionType::get(result, types, false)),
                         arguments);
  for (const auto [index, type] : llvm::enumerate(types)) {
    if (type->isIntegerTy(1)) call->addParamAttr(index, llvm::Attribute::ZExt);
  }
  call->setDoesNotThrow();
  return call;
}

llvm::Value* site_of(Job& job, const llvm::Instruction& instruction, const std::string& refusal) {
  std::vector<abi::Site>& sites = job.kernel.sites;
  if (sites.empty()) sites.emplace_back();  // site 0 is nowhere in particular
  const abi::Site site{source_line(instruction), refusal};
  const auto found = llvm::find(sites, site) - sites.begin();
  if (std::cmp_equal(found, sites.size())) sites.push_back(site);
  return llvm::ConstantInt::get(llvm::Type::getInt32Ty(instruction.getContext()), found);
}

void replace_with_stop(llvm::Instruction& instruction, abi::StopReason reason, llvm::Value* site,
                       llvm::Value* address) {
  llvm::IRBuilder<> builder(&instruction);
  if (address == nullptr) address = builder.getInt64(0);
  address = address->getType()->isPointerTy() ? builder.CreatePtrToInt(address, builder.getInt64Ty())
                                              : builder.CreateZExt(address, builder.getInt64Ty());
  llvm::CallInst* stop = call_device(builder, "stop", builder.getVoidTy(),
                                     {builder.getInt32(static_cast<std::uint32_t>(reason)), site, address});
  stop->setDoesNotReturn();
  stop->addFnAttr(llvm::Attribute::Cold);
  stop->setMemoryEffects(llvm::MemoryEffects::inaccessibleMemOnly());
  llvm::changeToUnreachable(&instruction);
}

}  // namespace ferry::compiler
