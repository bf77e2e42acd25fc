#include "compiler/openmp/twin/emit.hpp"

namespace ferry::compiler::openmp {

llvm::Function* create_beside(llvm::Function& original, llvm::ArrayRef<llvm::Type*> parameters,
                              const char* name, llvm::Type* result) {
  auto* type = llvm::FunctionType::get(
      result != nullptr ? result : llvm::Type::getVoidTy(original.getContext()), parameters, false);
  auto* made = llvm::Function::Create(type, llvm::GlobalValue::InternalLinkage, name, original.getParent());
  for (const llvm::Attribute attribute : original.getAttributes().getFnAttrs()) {
    if (attribute.isStringAttribute() || llvm::Attribute::isIntAttrKind(attribute.getKindAsEnum())
            ? !attribute.hasAttribute(llvm::Attribute::Memory) &&
                  !attribute.hasAttribute(llvm::Attribute::AllocSize)
            : attribute.hasAttribute(llvm::Attribute::StrictFP))
      made->addFnAttr(attribute);
  }
  llvm::BasicBlock::Create(original.getContext(), "", made);
  return made;
}

llvm::CallInst* call_again(llvm::CallBase& call, llvm::ArrayRef<llvm::Value*> arguments,
                           llvm::IRBuilder<>& builder) {
  llvm::CallInst* copy = builder.CreateCall(call.getFunctionType(), call.getCalledOperand(), arguments);
  copy->setAttributes(call.getAttributes());
  copy->setCallingConv(call.getCallingConv());
  return copy;
}

llvm::Value* load_fixed(llvm::IRBuilder<>& builder, llvm::Type* type, llvm::Value* closure,
                        std::uint64_t offset) {
  llvm::LoadInst* load =
      builder.CreateLoad(type, builder.CreateInBoundsPtrAdd(closure, builder.getInt64(offset)));
  load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(builder.getContext(), {}));
  return load;
}

}  // namespace ferry::compiler::openmp
