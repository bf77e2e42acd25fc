#include "compiler/gpu/legalise/x86/narrow_conversions.hpp"

#include "compiler/ir/rewriting.hpp"

namespace ferry::compiler {

void wrap_narrow_conversions(llvm::Module& module) {
  for (llvm::CastInst* cast : instructions_of<llvm::CastInst>(module)) {
    const bool is_unsigned = llvm::isa<llvm::FPToUIInst>(cast);
    if (!is_unsigned && !llvm::isa<llvm::FPToSIInst>(cast)) continue;
    llvm::IRBuilder<> builder(cast);
    llvm::Value* real = cast->getOperand(0);
    llvm::Type* type = cast->getType();
    const unsigned width = type->getScalarSizeInBits();
    if (width < 32 || (is_unsigned && width == 32)) {
      llvm::Type* wide = type->getWithNewBitWidth(width < 32 ? 32 : 64);
      replace(*cast, builder.CreateTrunc(builder.CreateFPToSI(real, wide), type));
    } else if (is_unsigned && width == 64) {
      llvm::Value* is_negative = builder.CreateFCmpOLT(real, llvm::ConstantFP::getZero(real->getType()));
      llvm::Value* wrapped = builder.CreateFPToSI(real, type);
      replace(*cast, builder.CreateSelect(is_negative, wrapped, builder.CreateFPToUI(real, type)));
    }
  }
}

}  // namespace ferry::compiler
