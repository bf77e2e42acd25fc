#include "frontend/clang/outline.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>
#include <llvm/Transforms/Utils/GlobalStatus.h>

#include "compiler/unit/outline.hpp"

namespace ferry::frontend {
namespace {

bool may_give_pointers(const abi::Signature& signature) {
  const auto holds_pointer = [](const abi::Parameter& parameter) {
    return (parameter.shape.indirect && parameter.shape.size == 0) ||
           llvm::is_contained(llvm::map_range(parameter.fields, std::mem_fn(&abi::Field::kind)),
                              abi::Field::opaque);
  };
  return signature.result.shape.indirect || holds_pointer(signature.result) ||
         llvm::any_of(signature.parameters, holds_pointer);
}

bool makes_number_of_address(const llvm::Value* value) {
  const auto* expression = llvm::dyn_cast<llvm::ConstantExpr>(value);
  return llvm::isa<llvm::PtrToIntOperator>(value) ||
         (expression != nullptr && llvm::any_of(expression->operand_values(), makes_number_of_address));
}

bool makes_numbers_of_addresses(const llvm::Function& function) {
  return llvm::any_of(llvm::instructions(function), [](const llvm::Instruction& instruction) {
    return makes_number_of_address(&instruction) ||
           llvm::any_of(instruction.operand_values(), makes_number_of_address);
  });
}

/// A stub keeps the registers of the ordinary convention, and no wide vectors.
bool suits_a_stub(const llvm::Function& function) {
  return function.getCallingConv() == llvm::CallingConv::C && !function.isVarArg() &&
         llvm::none_of(function.getFunctionType()->params(), [](const llvm::Type* type) {
           return type->getPrimitiveSizeInBits().getFixedValue() > 128;
         });
}

/// Only the assembler can say whether it is right, and a load must.
bool has_assembly(const llvm::Function& function) {
  return llvm::any_of(llvm::instructions(function), [](const llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    return call != nullptr && call->isInlineAsm();
  });
}

bool is_stateless(const llvm::Function& function, const llvm::Constant& exports) {
  return !has_assembly(function) && llvm::all_of(function.uses(), [&](const llvm::Use& use) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
    if (call != nullptr) return call->isCallee(&use);
    return use.getUser() == &exports && exports.hasOneUse() && suits_a_stub(function);
  });
}

bool is_stateless(const llvm::GlobalVariable& variable, bool addresses_stay_inside) {
  llvm::GlobalStatus status;
  const bool escapes = llvm::GlobalStatus::analyzeGlobal(&variable, status);
  if (!escapes) return status.StoredType == llvm::GlobalStatus::NotStored;
  return variable.isConstant() && addresses_stay_inside;
}

bool is_stateless(const llvm::Module& module, const std::vector<abi::Signature>& signatures) {
  if (!module.getModuleInlineAsm().empty() || !module.alias_empty() || !module.ifunc_empty()) return false;
  const llvm::GlobalVariable* exports = module.getNamedGlobal(abi::exports_name);
  const bool addresses_stay_inside =
      llvm::none_of(signatures, may_give_pointers) && llvm::none_of(module, makes_numbers_of_addresses);
  return exports != nullptr && llvm::all_of(module.global_objects(), [&](const llvm::GlobalObject& object) {
           if (object.isThreadLocal() || object.hasSection() || object.hasAppendingLinkage()) return false;
           if (object.isDeclarationForLinker()) return object.hasDefaultVisibility();
           if (object.isInterposable()) return false;
           if (const auto* function = llvm::dyn_cast<llvm::Function>(&object))
             return is_stateless(*function, *exports->getInitializer());
           return is_stateless(llvm::cast<llvm::GlobalVariable>(object), addresses_stay_inside);
         });
}

}  // namespace

std::optional<abi::Outline> outline(llvm::Module& module, const std::vector<abi::Signature>& signatures) {
  if (signatures.empty() || !is_stateless(module, signatures)) return std::nullopt;
  return compiler::outline_unit(module);
}

}  // namespace ferry::frontend
