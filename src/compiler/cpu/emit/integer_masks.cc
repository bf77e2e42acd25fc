#include "compiler/cpu/emit/integer_masks.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>

namespace ferry::compiler::cpu {
namespace {

class MaskRewriter {
 public:
  MaskRewriter(llvm::LLVMContext& context, unsigned lanes, unsigned element_bits, VectorUnit unit)
      : builder_(context),
        mask_type_(llvm::FixedVectorType::get(builder_.getInt1Ty(), lanes)),
        integer_type_(llvm::FixedVectorType::get(builder_.getIntNTy(element_bits), lanes)),
        lanes_per_register_(std::min(lanes, unit.bits / element_bits)) {}

  void rewrite(llvm::Function& function) {
    std::vector<llvm::Instruction*> masks;
    for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal<llvm::Function*>(&function)) {
      for (llvm::Instruction& instruction : *block) {
        if (instruction.getType() == mask_type_) masks.push_back(&instruction);
      }
    }
    for (llvm::Instruction* mask : masks) integers_[mask] = make_integers(*mask);
    for (llvm::Instruction* mask : masks) {
      if (auto* phi = llvm::dyn_cast<llvm::PHINode>(mask)) {
        for (const auto [value, block] : llvm::zip(phi->incoming_values(), phi->blocks())) {
          llvm::cast<llvm::PHINode>(integers_.at(phi))->addIncoming(integers_of(value), block);
        }
      }
      for (llvm::Use* use : llvm::to_vector(llvm::make_pointer_range(mask->uses()))) redirect(*use);
    }
  }

 private:
  bool is_logic(const llvm::Instruction& instruction) const {
    return instruction.getType() == mask_type_ &&
           (instruction.isBitwiseLogicOp() ||
            llvm::isa<llvm::PHINode, llvm::SelectInst, llvm::FreezeInst>(instruction));
  }

  llvm::Value* integers_of(llvm::Value* mask) {
    return llvm::isa<llvm::Constant>(mask) ? builder_.CreateSExt(mask, integer_type_) : integers_.at(mask);
  }

  llvm::Value* make_integers(llvm::Instruction& mask) {
    builder_.SetInsertPoint(mask.getNextNode());
    const auto operand = [&](unsigned index) { return integers_of(mask.getOperand(index)); };
    if (!is_logic(mask)) return builder_.CreateSExt(&mask, integer_type_);
    if (llvm::isa<llvm::PHINode>(mask)) return builder_.CreatePHI(integer_type_, mask.getNumOperands());
    if (llvm::isa<llvm::FreezeInst>(mask)) return builder_.CreateFreeze(operand(0));
    if (const auto* logic = llvm::dyn_cast<llvm::BinaryOperator>(&mask)) {
      return builder_.CreateBinOp(logic->getOpcode(), operand(0), operand(1));
    }
    if (mask.getOperand(0)->getType() != mask_type_) {
      return builder_.CreateSelect(mask.getOperand(0), operand(1), operand(2));
    }
    llvm::Value* chosen = builder_.CreateAnd(operand(0), builder_.CreateFreeze(operand(1)));
    return builder_.CreateOr(
        chosen, builder_.CreateAnd(builder_.CreateNot(operand(0)), builder_.CreateFreeze(operand(2))));
  }

  void redirect(llvm::Use& use) {
    auto* user = llvm::cast<llvm::Instruction>(use.getUser());
    auto* mask = llvm::cast<llvm::Instruction>(use.get());
    if (is_logic(*user) || user == integers_.at(mask)) return;
    if (llvm::isa<llvm::BitCastInst>(user)) {
      for (llvm::User* test : llvm::to_vector(user->users())) {
        shorten_test(*llvm::cast<llvm::Instruction>(test), integers_.at(mask));
      }
    }
    if (!is_logic(*mask) && mask->getParent() == user->getParent()) return;
    builder_.SetInsertPoint(user);
    use.set(builder_.CreateIsNeg(integers_.at(mask)));
  }

  /// A test for any lane, or for all, folds the registers into one first.
  void shorten_test(llvm::Instruction& test, llvm::Value* integers) {
    auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(&test);
    const auto* bits =
        comparison != nullptr ? llvm::dyn_cast<llvm::ConstantInt>(comparison->getOperand(1)) : nullptr;
    if (bits == nullptr || !comparison->isEquality() || !(bits->isZero() || bits->isMinusOne())) return;
    builder_.SetInsertPoint(comparison);
    for (unsigned half = integer_type_->getNumElements() / 2; half >= lanes_per_register_; half /= 2) {
      llvm::Value* low = builder_.CreateShuffleVector(integers, llvm::createSequentialMask(0, half, 0));
      llvm::Value* high = builder_.CreateShuffleVector(integers, llvm::createSequentialMask(half, half, 0));
      integers = bits->isZero() ? builder_.CreateOr(low, high) : builder_.CreateAnd(low, high);
    }
    llvm::IntegerType* type = builder_.getIntNTy(lanes_per_register_);
    comparison->setOperand(0, builder_.CreateBitCast(builder_.CreateIsNeg(integers), type));
    comparison->setOperand(1, llvm::ConstantInt::getSigned(type, bits->getSExtValue()));
  }

  llvm::IRBuilder<> builder_;
  llvm::FixedVectorType* mask_type_;
  llvm::FixedVectorType* integer_type_;
  unsigned lanes_per_register_;
  llvm::DenseMap<llvm::Value*, llvm::Value*> integers_;
};

}  // namespace

void use_integer_masks(llvm::Function& function, unsigned lanes, unsigned element_bits, VectorUnit unit) {
  MaskRewriter(function.getContext(), lanes, element_bits, unit).rewrite(function);
}

}  // namespace ferry::compiler::cpu
