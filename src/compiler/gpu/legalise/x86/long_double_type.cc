#include "compiler/gpu/legalise/x86/long_double_type.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

#include "compiler/ir/rewriting.hpp"

namespace ferry::compiler {
namespace {

class Retyping final : public llvm::ValueMapTypeRemapper, public llvm::ValueMaterializer {
 public:
  llvm::Type* remapType(llvm::Type* type) override {
    if (llvm::Type* known = types_.lookup(type)) return known;
    llvm::Type* mapped = map(type);
    return types_[type] = mapped;
  }

  llvm::Value* materialize(llvm::Value* value) override {
    const auto* real = llvm::dyn_cast<llvm::ConstantFP>(value);
    if (real == nullptr || !real->getType()->getScalarType()->isX86_FP80Ty()) return nullptr;
    return llvm::ConstantInt::get(remapType(real->getType()), real->getValue().bitcastToAPInt().zext(128));
  }

  bool changes(llvm::Type* type) { return remapType(type) != type; }

  /// Retypes `byval` and its kin, and drops what only a real can have.
  llvm::AttributeList remap(llvm::AttributeList attributes, llvm::FunctionType& type) {
    using llvm::Attribute;
    llvm::LLVMContext& context = type.getContext();
    for (const unsigned index : attributes.indexes()) {
      attributes = attributes.removeAttributeAtIndex(context, index, Attribute::NoFPClass);
      for (const auto kind : {Attribute::ByVal, Attribute::StructRet}) {
        const Attribute typed = attributes.getAttributeAtIndex(index, kind);
        if (!typed.isValid()) continue;
        attributes =
            attributes.replaceAttributeTypeAtIndex(context, index, kind, remapType(typed.getValueAsType()));
      }
    }
    return attributes;
  }

 private:
  llvm::Type* map(llvm::Type* type) {
    if (type->isX86_FP80Ty()) return llvm::Type::getInt128Ty(type->getContext());
    llvm::SmallVector<llvm::Type*> parts;
    for (llvm::Type* part : type->subtypes()) parts.push_back(remapType(part));
    if (type->subtypes() == llvm::ArrayRef(parts)) return type;
    if (type->isArrayTy()) return llvm::ArrayType::get(parts.front(), type->getArrayNumElements());
    if (auto* vector = llvm::dyn_cast<llvm::VectorType>(type))
      return llvm::VectorType::get(parts.front(), vector);
    if (auto* record = llvm::dyn_cast<llvm::StructType>(type)) {
      return llvm::StructType::get(type->getContext(), parts, record->isPacked());
    }
    return llvm::FunctionType::get(parts.front(), llvm::ArrayRef(parts).drop_front(),
                                   type->isFunctionVarArg());
  }

  llvm::DenseMap<llvm::Type*, llvm::Type*> types_;
};

/// An access touches 10 bytes, not an i128's 16. It goes in two parts, because the optimiser could make a
/// parameter of one i80 load, and PTX has no such parameter.
void split_access(llvm::Instruction& access) {
  llvm::IRBuilder<> builder(&access);
  llvm::Type* real = llvm::getLoadStoreType(&access);
  llvm::Type* whole = builder.getIntNTy(80);
  llvm::Value* low_at = llvm::getLoadStorePointerOperand(&access);
  llvm::Value* high_at = builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), low_at, 8);
  const llvm::Align alignment = llvm::commonAlignment(llvm::getLoadStoreAlignment(&access), 8);
  const bool is_volatile = access.isVolatile();
  if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&access)) {
    llvm::Value* bits = builder.CreateBitCast(store->getValueOperand(), whole);
    builder.CreateAlignedStore(builder.CreateTrunc(bits, builder.getInt64Ty()), low_at, alignment,
                               is_volatile);
    builder.CreateAlignedStore(builder.CreateTrunc(builder.CreateLShr(bits, 64), builder.getInt16Ty()),
                               high_at, alignment, is_volatile);
    store->eraseFromParent();
    return;
  }
  llvm::Value* low = builder.CreateAlignedLoad(builder.getInt64Ty(), low_at, alignment, is_volatile);
  llvm::Value* high = builder.CreateAlignedLoad(builder.getInt16Ty(), high_at, alignment, is_volatile);
  llvm::Value* bits = builder.CreateOr(builder.CreateZExt(low, whole),
                                       builder.CreateShl(builder.CreateZExt(high, whole), 64));
  replace(access, builder.CreateBitCast(bits, real));
}

/// A load may take in the padding too, and so need one check in place of two. Not from a local, which the
/// optimiser may have cut to 10 bytes.
bool widen_load(llvm::Instruction& access) {
  auto* load = llvm::dyn_cast<llvm::LoadInst>(&access);
  if (load == nullptr || !load->isSimple() || load->getAlign() < 16 ||
      llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(load->getPointerOperand()))) {
    return false;
  }
  llvm::IRBuilder<> builder(load);
  llvm::Value* wide =
      builder.CreateAlignedLoad(builder.getInt128Ty(), load->getPointerOperand(), load->getAlign());
  replace(*load, builder.CreateBitCast(builder.CreateTrunc(wide, builder.getIntNTy(80)), load->getType()));
  return true;
}

/// Retyping left this cast between 80 and 128 bits.
void repair(llvm::BitCastInst& cast) {
  llvm::IRBuilder<> builder(&cast);
  const auto integer_like = [&](llvm::Type* type) {
    return builder.getIntNTy(type->getPrimitiveSizeInBits());
  };
  llvm::Value* bits = builder.CreateBitCast(cast.getOperand(0), integer_like(cast.getSrcTy()));
  bits = builder.CreateZExtOrTrunc(bits, integer_like(cast.getDestTy()));
  replace(cast, builder.CreateBitCast(bits, cast.getDestTy()));
}

void retype(llvm::Function& function, Retyping& retyping, llvm::ValueMapper& mapper) {
  for (llvm::Instruction* instruction : instructions_of<llvm::Instruction>(function)) {
    if (llvm::isa<llvm::FPMathOperator>(instruction) && retyping.changes(instruction->getType())) {
      instruction->copyFastMathFlags(llvm::FastMathFlags());
    }
    if (auto* call = llvm::dyn_cast<llvm::CallBase>(instruction);
        call && retyping.changes(call->getFunctionType())) {
      call->setAttributes(retyping.remap(call->getAttributes(), *call->getFunctionType()));
    }
    mapper.remapInstruction(*instruction);
  }
  for (llvm::BitCastInst* cast : instructions_of<llvm::BitCastInst>(function)) {
    if (cast->getSrcTy()->getPrimitiveSizeInBits() != cast->getDestTy()->getPrimitiveSizeInBits())
      repair(*cast);
  }
}

}  // namespace

void erase_long_double_type(llvm::Module& module) {
  for (llvm::Instruction* access : instructions_of<llvm::Instruction>(module)) {
    if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(access) &&
        llvm::getLoadStoreType(access)->isX86_FP80Ty()) {
      if (!widen_load(*access)) split_access(*access);
    }
  }

  Retyping retyping;
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    llvm::FunctionType* type = function.getFunctionType();
    if (function.isIntrinsic()) {
      if (retyping.changes(type)) function.eraseFromParent();
      continue;
    }
    function.setAttributes(retyping.remap(function.getAttributes(), *type));
    if (retyping.changes(type))
      change_type(function, llvm::cast<llvm::FunctionType>(retyping.remapType(type)));
  }

  llvm::ValueToValueMapTy values;
  llvm::ValueMapper mapper(values, llvm::RF_NoModuleLevelChanges | llvm::RF_IgnoreMissingLocals, &retyping,
                           &retyping);
  for (llvm::GlobalVariable& global : module.globals()) {
    if (global.hasInitializer()) global.replaceInitializer(mapper.mapConstant(*global.getInitializer()));
  }
  for (llvm::Function& function : module) retype(function, retyping, mapper);
}

}  // namespace ferry::compiler
