#include "compiler/library/gpu_mathematics.hpp"

#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/rewriting.hpp"
#include "compiler/library/libm.hpp"

namespace ferry::compiler {
namespace {

namespace intrinsic = llvm::Intrinsic;

struct Variant {
  const MathFunction* entry = nullptr;
  llvm::Type::TypeID real = llvm::Type::DoubleTyID;
};

Variant find_variant(llvm::StringRef name) {
  const MathFunction* entry = find_math_function(name);
  if (entry == nullptr || !entry->has(MathFunction::gpu_instruction | MathFunction::gpu_library)) return {};
  if (name.size() == entry->name.size()) return {entry, llvm::Type::DoubleTyID};
  if (name.ends_with("f")) return {entry, llvm::Type::FloatTyID};
  return entry->equivalent != intrinsic::not_intrinsic ? Variant{entry, llvm::Type::X86_FP80TyID} : Variant{};
}

/// The table's entry for a call, if it is a well-typed call of libm.
const MathFunction* called_entry(const llvm::CallInst& call) {
  const llvm::Function* callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclaration() || callee->isIntrinsic()) return nullptr;
  if (call.getFunctionType() != mathematics_prototype(callee->getName(), call.getContext())) return nullptr;
  return find_variant(callee->getName()).entry;
}

llvm::Value* call_intrinsic(llvm::CallInst& call, const MathFunction& entry) {
  llvm::IRBuilder<> builder(&call);
  const llvm::SmallVector<llvm::Value*> arguments(call.args());
  return builder.CreateIntrinsic(call.getType(), entry.equivalent, arguments, &call);
}

}  // namespace

llvm::StringRef gpu_library_name(const llvm::Instruction& instruction) {
  if (instruction.getOpcode() == llvm::Instruction::FRem) return "fmod";
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (call == nullptr) return "";
  switch (const intrinsic::ID id = call->getIntrinsicID()) {
    case intrinsic::not_intrinsic: {
      const MathFunction* entry = called_entry(*call);
      return entry != nullptr ? entry->name : "";
    }
    case intrinsic::frexp: return "frexp";
    case intrinsic::llrint:
    case intrinsic::lrint: return "llrint";
    case intrinsic::llround:
    case intrinsic::lround: return "llround";
    case intrinsic::modf: return "modf";
    case intrinsic::powi: return "powi";
    case intrinsic::sincos: return "sincos";
    default: {
      const MathFunction* entry = find_math_function(id);
      return entry != nullptr && entry->has(MathFunction::gpu_library) ? entry->name : "";
    }
  }
}

bool is_device_mathematics(llvm::StringRef name) { return find_variant(name).entry != nullptr; }

llvm::FunctionType* mathematics_prototype(llvm::StringRef name, llvm::LLVMContext& context) {
  const auto [entry, real] = find_variant(name);
  if (entry == nullptr) return nullptr;
  llvm::SmallVector<llvm::Type*> types;
  for (const char letter : entry->prototype) {
    types.push_back(letter == 'i' ? llvm::Type::getInt32Ty(context)
                                  : llvm::Type::getPrimitiveType(context, real));
  }
  return llvm::FunctionType::get(types.front(), llvm::ArrayRef(types).drop_front(), false);
}

void expose_mathematics(llvm::Module& module) {
  for (llvm::CallInst* call : instructions_of<llvm::CallInst>(module)) {
    const MathFunction* entry = called_entry(*call);
    if (entry == nullptr) continue;
    if (entry->equivalent != intrinsic::not_intrinsic) {
      replace(*call, call_intrinsic(*call, *entry));
    } else {
      call->setAttributes({});
      mark_pure(*call->getCalledFunction());
    }
  }
}

}  // namespace ferry::compiler
