#include "compiler/driver/object_loops.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "format/precompiled.hpp"

namespace ferry::compiler {
namespace {

/// void(size_t, void*, ...)
bool has_type_of_body(const llvm::Function& function, std::size_t parameter_count) {
  const llvm::ArrayRef<llvm::Type*> parameters = function.getFunctionType()->params();
  return !function.isDeclarationForLinker() && function.getReturnType()->isVoidTy() &&
         parameters.size() == parameter_count && parameters[0]->isIntegerTy(64) &&
         llvm::all_of(parameters.drop_front(), std::mem_fn(&llvm::Type::isPointerTy));
}

/// Where a call names its body, that is the one. Otherwise any function with the right type may be.
bool may_be_c_body(const llvm::Function& function, const llvm::Function* for_each) {
  if (for_each == nullptr || !has_type_of_body(function, 2)) return false;
  return llvm::any_of(for_each->users(), [&](const llvm::User* user) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(user);
    if (call == nullptr || call->getCalledFunction() != for_each) return true;
    return call->getArgOperand(1) == &function || !llvm::isa<llvm::Function>(call->getArgOperand(1));
  });
}

/// Only the templates of namespace ferry::detail make a detail::Body.
bool is_cxx_body(const llvm::Function& function) {
  return has_type_of_body(function, 3) && function.getName().starts_with("_ZN5ferry6detail");
}

/// Unoptimised code stores each parameter in a local, whether or not it is used.
bool is_read(const llvm::Argument& parameter) {
  return llvm::any_of(parameter.users(), [](const llvm::User* user) {
    const auto* store = llvm::dyn_cast<llvm::StoreInst>(user);
    return store == nullptr || !store->getPointerOperand()->hasOneUse();
  });
}

llvm::Function* define_strided(llvm::Function& body) {
  using abi::Strided;
  auto* strided = llvm::Function::Create(body.getFunctionType(), llvm::GlobalValue::InternalLinkage,
                                         "ferry.strided", body.getParent());
  strided->setUWTableKind(llvm::UWTableKind::Default);
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(body.getContext(), "", strided));
  const auto field = [&](llvm::Type* type, std::size_t offset) {
    llvm::LoadInst* load = builder.CreateLoad(
        type, builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), strided->getArg(1), offset));
    load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(body.getContext(), {}));
    return load;
  };
  llvm::Value* index = strided->getArg(0);
  llvm::Value* elements =
      builder.CreateAlloca(llvm::ArrayType::get(builder.getPtrTy(), Strided::max_columns));
  for (std::size_t k = 0; k < Strided::max_columns; ++k) {
    const std::size_t column = offsetof(Strided, columns) + k * sizeof(Strided::Column);
    llvm::Value* data = field(builder.getPtrTy(), column + offsetof(Strided::Column, data));
    llvm::Value* stride = field(builder.getInt64Ty(), column + offsetof(Strided::Column, stride));
    llvm::Value* element = builder.CreatePtrAdd(data, builder.CreateMul(index, stride));
    builder.CreateStore(element, builder.CreateConstInBoundsGEP1_64(builder.getPtrTy(), elements, k));
  }
  builder.CreateCall(&body, {index, field(builder.getPtrTy(), offsetof(Strided, context)), elements});
  builder.CreateRetVoid();
  llvm::appendToCompilerUsed(*body.getParent(), {strided});  // so that the unit lists it
  return strided;
}

}  // namespace

std::vector<FoundLoop> find_loops(llvm::Module& module) {
  const llvm::Function* for_each = module.getFunction("ferry_for_each");
  std::vector<FoundLoop> loops;
  for (llvm::Function& function : module) {
    function.removeDeadConstantUsers();
    if (function.hasAddressTaken() && (may_be_c_body(function, for_each) || is_cxx_body(function))) {
      loops.push_back({&function});
    }
  }
  for (FoundLoop& loop : loops) {
    if (loop.body->arg_size() == 3 && is_read(*loop.body->getArg(2)))
      loop.strided = define_strided(*loop.body);
  }
  return loops;
}

}  // namespace ferry::compiler
