#include "frontend/clang/body.hpp"

#include <clang/AST/Decl.h>
#include <clang/CodeGen/CGFunctionInfo.h>
#include <clang/CodeGen/CodeGenABITypes.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace ferry::frontend {
namespace {

using clang::CodeGen::ABIArgInfo;

const clang::CodeGen::CGFunctionInfo& convention_of(clang::CodeGenerator& generator,
                                                    const clang::FunctionDecl& declaration) {
  const clang::CanQualType type = declaration.getType()->getCanonicalTypeUnqualified();
  if (const auto prototype = type.getAs<clang::FunctionProtoType>()) {
    return clang::CodeGen::arrangeFreeFunctionType(generator.CGM(), prototype);
  }
  return clang::CodeGen::arrangeFreeFunctionType(generator.CGM(), type.castAs<clang::FunctionNoProtoType>());
}

class BodyBuilder {
 public:
  explicit BodyBuilder(llvm::Function& function) : builder_(function.getContext()) {
    auto* type = llvm::FunctionType::get(
        builder_.getVoidTy(), {builder_.getInt64Ty(), builder_.getPtrTy(), builder_.getPtrTy()}, false);
    body_ = llvm::Function::Create(type, llvm::GlobalValue::InternalLinkage,
                                   "ferry.body." + function.getName(), function.getParent());
    body_->setUWTableKind(llvm::UWTableKind::Default);
    for (const char* name : {"target-cpu", "target-features"}) {
      if (function.hasFnAttribute(name)) body_->addFnAttr(function.getFnAttribute(name));
    }
    builder_.SetInsertPoint(llvm::BasicBlock::Create(function.getContext(), "", body_));
    builder_.SetInsertPoint(builder_.CreateRetVoid());
  }

  llvm::Function* build(llvm::Function& function, const clang::CodeGen::CGFunctionInfo& convention,
                        const abi::Signature& signature) {
    const ABIArgInfo& returned = convention.getReturnInfo();
    llvm::Value* result = signature.result.shape.size != 0 ? element(signature.parameters.size()) : nullptr;
    std::vector<llvm::Value*> arguments;
    if (returned.isIndirect()) arguments.push_back(result);
    for (const auto [index, parameter] : llvm::enumerate(signature.parameters)) {
      pass(convention.arguments()[index].info, parameter.shape, element(index), arguments);
    }
    llvm::CallInst* call = builder_.CreateCall(&function, arguments);
    call->setAttributes(function.getAttributes().removeFnAttributes(function.getContext()));
    call->setCallingConv(function.getCallingConv());

    if (signature.result.shape.indirect) {
      raise_if_null(call, signature);
      copy(result, call, signature.result.shape);
    } else if (returned.isDirect() || returned.isExtend()) {
      llvm::Value* registers = scratch(signature.result.shape);
      builder_.CreateAlignedStore(
          call->getType()->isIntegerTy(1) ? builder_.CreateZExt(call, builder_.getInt8Ty()) : call,
          at(registers, returned.getDirectOffset()), llvm::Align(1));
      copy(result, registers, signature.result.shape);
    }
    return body_;
  }

 private:
  llvm::Value* element(std::size_t index) {
    return builder_.CreateLoad(builder_.getPtrTy(), at(body_->getArg(2), index * sizeof(void*)));
  }

  llvm::Value* at(llvm::Value* base, std::uint64_t offset) {
    return builder_.CreateConstInBoundsGEP1_64(builder_.getInt8Ty(), base, offset);
  }

  void copy(llvm::Value* to, llvm::Value* from, const detail::Shape& shape) {
    builder_.CreateMemCpy(to, llvm::Align(shape.alignment), from, llvm::Align(shape.alignment), shape.size);
  }

  /// The registers that carry a value can be wider than it is.
  llvm::Value* scratch(const detail::Shape& shape) {
    llvm::AllocaInst* space =
        builder_.CreateAlloca(llvm::ArrayType::get(builder_.getInt8Ty(), llvm::alignTo(shape.size, 16)));
    space->setAlignment(llvm::Align(std::max<std::size_t>(16, shape.alignment)));
    return space;
  }

  void pass(const ABIArgInfo& how, const detail::Shape& shape, llvm::Value* value,
            std::vector<llvm::Value*>& arguments) {
    if (how.isIgnore()) return;
    if (shape.indirect) return arguments.push_back(value);
    llvm::Value* registers = scratch(shape);
    copy(registers, value, shape);
    if (how.isIndirect()) return arguments.push_back(registers);

    llvm::Type* type = how.getCoerceToType();
    const bool is_bool = type->isIntegerTy(1);
    llvm::Value* loaded = builder_.CreateAlignedLoad(is_bool ? builder_.getInt8Ty() : type,
                                                     at(registers, how.getDirectOffset()), llvm::Align(1));
    if (type->isStructTy() && how.isDirect() && how.getCanBeFlattened()) {
      for (unsigned part = 0; part < type->getStructNumElements(); ++part) {
        arguments.push_back(builder_.CreateExtractValue(loaded, part));
      }
    } else {
      arguments.push_back(is_bool ? builder_.CreateIsNotNull(loaded) : loaded);
    }
  }

  void raise_if_null(llvm::Value* pointer, const abi::Signature& signature) {
    llvm::Instruction* rest = &*builder_.GetInsertPoint();
    builder_.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(builder_.CreateIsNull(pointer), rest, true));
    const llvm::FunctionCallee raise = body_->getParent()->getOrInsertFunction(
        "ferry_raise_item_error", builder_.getVoidTy(), builder_.getInt64Ty(), builder_.getPtrTy());
    const std::string message = signature.location + ": " + signature.name + " returned a null pointer";
    builder_.CreateCall(raise, {body_->getArg(0), builder_.CreateGlobalString(message)})->setDoesNotReturn();
    builder_.SetInsertPoint(rest);
  }

  llvm::IRBuilder<> builder_;
  llvm::Function* body_;
};

}  // namespace

llvm::Function* define_body(clang::CodeGenerator& generator, const clang::FunctionDecl& declaration,
                            llvm::Function& function, const abi::Signature& signature) {
  return BodyBuilder(function).build(function, convention_of(generator, declaration), signature);
}

}  // namespace ferry::frontend
