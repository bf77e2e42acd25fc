#include "compiler/cpu/prepare/long_products.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/KnownBits.h>

namespace ferry::compiler::cpu {
namespace {

using llvm::Value;

bool is_long_product(const llvm::Instruction& product) {
  return product.getOpcode() == llvm::Instruction::Mul && product.getType()->isIntegerTy(128) &&
         llvm::all_of(product.operand_values(), [&](const Value* factor) {
           return llvm::computeKnownBits(factor, product.getDataLayout()).countMaxActiveBits() <= 64;
         });
}

Value* multiply_by_halves(llvm::Instruction& product) {
  llvm::IRBuilder<> builder(&product);
  const auto low = [&](Value* word) { return builder.CreateAnd(word, 0xffff'ffff); };
  const auto high = [&](Value* word) { return builder.CreateLShr(word, 32); };
  Value* a = builder.CreateTrunc(product.getOperand(0), builder.getInt64Ty());
  Value* b = builder.CreateTrunc(product.getOperand(1), builder.getInt64Ty());
  Value* lowest = builder.CreateMul(low(a), low(b));
  Value* first = builder.CreateAdd(builder.CreateMul(high(a), low(b)), high(lowest));
  Value* second = builder.CreateAdd(builder.CreateMul(low(a), high(b)), low(first));
  Value* top =
      builder.CreateAdd(builder.CreateAdd(builder.CreateMul(high(a), high(b)), high(first)), high(second));
  Value* bottom = builder.CreateOr(builder.CreateShl(second, 32), low(lowest));
  return builder.CreateOr(builder.CreateShl(builder.CreateZExt(top, product.getType()), 64),
                          builder.CreateZExt(bottom, product.getType()));
}

}  // namespace

void split_long_products(llvm::Function& body) {
  for (llvm::Instruction& product : llvm::make_early_inc_range(llvm::instructions(body))) {
    if (!is_long_product(product)) continue;
    product.replaceAllUsesWith(multiply_by_halves(product));
    product.eraseFromParent();
  }
}

}  // namespace ferry::compiler::cpu
