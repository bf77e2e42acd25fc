// The formula follows the instructions, and asks scalar evolution only about loops, because that rewrites a
// remainder as a difference, whose interval is far wider.
#include "compiler/item/formula.hpp"

#include <llvm/IR/IntrinsicInst.h>

#include "compiler/item/argument_words.hpp"

namespace ferry::compiler {
namespace {

constexpr int deepest_value = 16;

llvm::Value* thawed(llvm::Value* value) {
  auto* frozen = llvm::dyn_cast<llvm::FreezeInst>(value);
  return frozen != nullptr ? frozen->getOperand(0) : value;
}

}  // namespace

std::optional<Counter> FormulaWriter::as_counter(llvm::Value* value) const {
  auto* phi = llvm::dyn_cast<llvm::PHINode>(value);
  const auto* sequence = phi ? llvm::dyn_cast<llvm::SCEVAddRecExpr>(evolution_.getSCEV(phi)) : nullptr;
  if (sequence == nullptr || !sequence->isAffine()) return std::nullopt;
  const llvm::Loop* loop = sequence->getLoop();
  const llvm::SCEV* repeats = evolution_.getSymbolicMaxBackedgeTakenCount(loop);
  if (loop->getHeader() != phi->getParent() || loop->getLoopPredecessor() == nullptr ||
      llvm::isa<llvm::SCEVCouldNotCompute>(repeats) || bits_of(repeats) > 64) {
    return std::nullopt;
  }
  return Counter{phi->getIncomingValueForBlock(loop->getLoopPredecessor()),
                 sequence->getStepRecurrence(evolution_), repeats};
}

void FormulaWriter::write_any(const llvm::SCEV* value) {
  const llvm::ConstantRange range = evolution_.getSignedRange(value);
  const llvm::ConstantRange narrow = range.getBitWidth() > 64 ? range.truncate(64) : range;
  emit(Code::constant, narrow.getSignedMin().getSExtValue());
  emit(Code::constant, narrow.getSignedMax().getSExtValue());
  emit(Code::either);
}

void FormulaWriter::write_as(bool is_signed, auto* value, int depth) {
  write(value, depth);
  emit(is_signed ? Code::as_signed : Code::as_unsigned, bits_of(value));
}

void FormulaWriter::write_travel(const Counter& counter, int depth) {
  write(counter.step, depth);
  write_count(counter.repeats, depth);
  emit(Code::iterations);
  emit(Code::multiply);
}

void FormulaWriter::write(llvm::Value* value, int depth) {
  value = thawed(value);
  if (const auto* number = llvm::dyn_cast<llvm::ConstantInt>(value); number && bits_of(value) <= 64) {
    return emit(Code::constant, number->getSExtValue());
  }
  if (const std::optional<std::uint32_t> word = as_word(*value)) return emit(Code::word, *word);
  if (value == job_.item->getArg(0)) return emit(Code::index);
  auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  const bool followed = instruction != nullptr && depth < deepest_value && !is_too_long() &&
                        bits_of(value) <= 64 && write_instruction(*instruction, depth + 1);
  if (!followed) write_any(evolution_.getSCEV(value));
}

bool FormulaWriter::write_pair(Code code, bool is_signed, llvm::Value* left, llvm::Value* right, int depth) {
  write_as(is_signed, left, depth);
  write_as(is_signed, right, depth);
  emit(code);
  return true;
}

bool FormulaWriter::write_sum(llvm::Value* left, llvm::Value* right, std::int64_t factor, int depth) {
  write(left, depth);
  write(right, depth);
  emit(Code::constant, factor);
  emit(Code::multiply);
  emit(Code::add);
  return true;
}

bool FormulaWriter::write_phi(llvm::PHINode& phi, int depth) {
  if (const std::optional<Counter> counter = as_counter(&phi)) {
    write(counter->start, depth);
    write_travel(*counter, depth);
    emit(Code::add);
    return true;
  }
  // One that depends on itself ends in any value, once it is too deep.
  for (const auto [k, incoming] : llvm::enumerate(phi.incoming_values())) {
    write_as(true, incoming.get(), depth + 2);
    if (k != 0) emit(Code::either);
  }
  return true;
}

bool FormulaWriter::write_instruction(llvm::Instruction& instruction, int depth) {
  if (auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction)) return write_phi(*phi, depth);
  if (auto* extreme = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&instruction)) {
    return write_pair(extreme->isMin() ? Code::minimum : Code::maximum, extreme->isSigned(),
                      extreme->getLHS(), extreme->getRHS(), depth);
  }
  if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(&instruction)) {
    return write_pair(Code::either, true, choice->getTrueValue(), choice->getFalseValue(), depth);
  }
  if (!llvm::isa<llvm::BinaryOperator, llvm::CastInst>(instruction)) return false;
  llvm::Value* left = instruction.getOperand(0);
  llvm::Value* right = instruction.getOperand(instruction.getNumOperands() - 1);
  if (bits_of(left) > 64) return false;
  const auto* number = llvm::dyn_cast<llvm::ConstantInt>(right);
  const bool shifts = number != nullptr && number->getValue().ult(bits_of(left) - 1);

  switch (const unsigned opcode = instruction.getOpcode()) {
    using I = llvm::Instruction;
    case I::Trunc:
    case I::PtrToInt: write(left, depth); return true;
    case I::SExt: write_as(true, left, depth); return true;
    case I::ZExt: write_as(instruction.hasNonNeg(), left, depth); return true;
    case I::Or:
      return llvm::cast<llvm::PossiblyDisjointInst>(instruction).isDisjoint() &&
             write_sum(left, right, 1, depth);
    case I::Add: return write_sum(left, right, 1, depth);
    case I::Sub:
      if (const llvm::BinaryOperator* remainder = as_rounding_down(instruction)) {
        write_pair(Code::divide, remainder->getOpcode() == I::SRem, left, remainder->getOperand(1), depth);
        write(remainder->getOperand(1), depth);
        emit(Code::multiply);
        return true;
      }
      return write_sum(left, right, -1, depth);
    case I::Mul: return write_pair(Code::multiply, true, left, right, depth);
    case I::SDiv:
    case I::UDiv: return write_pair(Code::divide, opcode == I::SDiv, left, right, depth);
    case I::SRem:
    case I::URem: return write_pair(Code::remainder, opcode == I::SRem, left, right, depth);
    case I::And:
      write_pair(Code::minimum, false, left, right, depth);
      emit(Code::constant, 0);
      emit(Code::either);
      return true;
    case I::Shl:
      if (!shifts) return false;
      write(left, depth);
      emit(Code::constant, std::int64_t{1} << number->getZExtValue());
      emit(Code::multiply);
      return true;
    case I::AShr:
    case I::LShr:
      if (!shifts) return false;
      write_as(opcode == I::AShr, left, depth);
      emit(Code::shift_right, number->getSExtValue());
      return true;
    default: return false;
  }
}

void FormulaWriter::write_all(Code code, bool is_signed, const llvm::SCEV* value, int depth) {
  for (const auto [k, operand] : llvm::enumerate(value->operands())) {
    write_as(is_signed, +operand, depth);
    if (k != 0) emit(code);
  }
}

void FormulaWriter::write(const llvm::SCEV* value, int depth) {
  const auto fits = [&](const llvm::SCEV* part) { return bits_of(part) <= 64; };
  if (is_too_long() || !fits(value) || !llvm::all_of(value->operands(), fits)) return write_any(value);
  switch (value->getSCEVType()) {
    case llvm::scUnknown: return write(llvm::cast<llvm::SCEVUnknown>(value)->getValue(), depth + 1);
    case llvm::scTruncate:
    case llvm::scPtrToInt:
    case llvm::scZeroExtend: return write_as(false, +value->operands()[0], depth);
    case llvm::scSignExtend: return write_as(true, +value->operands()[0], depth);
    case llvm::scAddExpr: return write_all(Code::add, true, value, depth);
    case llvm::scMulExpr: return write_all(Code::multiply, true, value, depth);
    case llvm::scUDivExpr: return write_all(Code::divide, false, value, depth);
    case llvm::scSMaxExpr: return write_all(Code::maximum, true, value, depth);
    case llvm::scUMaxExpr: return write_all(Code::maximum, false, value, depth);
    case llvm::scSMinExpr: return write_all(Code::minimum, true, value, depth);
    case llvm::scUMinExpr:
    case llvm::scSequentialUMinExpr: return write_all(Code::minimum, false, value, depth);
    default: return write_any(value);
  }
}

void FormulaWriter::write_count(const llvm::SCEV* count, int depth) { write_as(false, count, depth); }

}  // namespace ferry::compiler
