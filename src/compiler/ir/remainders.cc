#include "compiler/ir/remainders.hpp"

#include <llvm/IR/PatternMatch.h>

#include "compiler/ir/rewriting.hpp"

namespace ferry::compiler {

void restore_remainders(llvm::Function& function) {
  using namespace llvm::PatternMatch;
  for (llvm::BinaryOperator* difference : instructions_of<llvm::BinaryOperator>(function)) {
    llvm::Value *whole = nullptr, *divisor = nullptr, *quotient = nullptr;
    const auto division = m_CombineAnd(m_Value(quotient), m_IDiv(m_Deferred(whole), m_Value(divisor)));
    if (!match(difference, m_Sub(m_Value(whole), m_c_Mul(division, m_Deferred(divisor))))) continue;
    llvm::IRBuilder<> builder(difference);
    replace(*difference, match(quotient, m_SDiv(m_Value(), m_Value())) ? builder.CreateSRem(whole, divisor)
                                                                       : builder.CreateURem(whole, divisor));
  }
}

}  // namespace ferry::compiler
