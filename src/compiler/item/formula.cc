// The formula follows the instructions, and asks scalar evolution only about loops, because that rewrites a
// remainder as a difference, whose interval is far wider.
#include "compiler/item/formula.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/SaveAndRestore.h>

#include "compiler/item/argument_words.hpp"

namespace ferry::compiler {
namespace {

namespace pattern = llvm::PatternMatch;

constexpr int deepest_value = 16;

llvm::Value* thawed(llvm::Value* value) {
  auto* frozen = llvm::dyn_cast<llvm::FreezeInst>(value);
  return frozen != nullptr ? frozen->getOperand(0) : value;
}

/// Whether it is made of more than argument words and the item's index.
bool is_irregular(const llvm::SCEV* value) {
  return llvm::SCEVExprContains(value, [](const llvm::SCEV* part) {
    const auto* unknown = llvm::dyn_cast<llvm::SCEVUnknown>(part);
    const llvm::Value* source = unknown != nullptr ? thawed(unknown->getValue()) : nullptr;
    return llvm::isa_and_present<llvm::Instruction>(source) && !as_word(*source);
  });
}

/// A value halfway between two others, as in a bisection. An unsigned one may be less, if their sum wraps.
struct Midpoint {
  llvm::Value* one = nullptr;
  llvm::Value* other = nullptr;
  bool is_signed = true;
};

std::optional<Midpoint> as_midpoint(llvm::Value* value) {
  using namespace llvm::PatternMatch;
  Midpoint ends;
  const auto half = [](auto whole) {
    return m_CombineOr(m_SDiv(whole, m_SpecificInt(2)), m_AShr(whole, m_One()));
  };
  if (match(value, half(m_NSWAdd(m_Value(ends.one), m_Value(ends.other)))) ||
      match(value, m_c_Add(m_Value(ends.one), half(m_NSWSub(m_Value(ends.other), m_Deferred(ends.one)))))) {
    return ends;
  }
  ends.is_signed = false;
  return match(value, m_LShr(m_Add(m_Value(ends.one), m_Value(ends.other)), m_One())) ? std::optional(ends)
                                                                                      : std::nullopt;
}

struct Comparison {
  llvm::CmpInst::Predicate relation;
  const llvm::SCEV* left;
  const llvm::SCEV* right;

  Comparison swapped() const { return {llvm::CmpInst::getSwappedPredicate(relation), right, left}; }
};

/// What holds of two integers on the way from one block to the other.
std::optional<Comparison> comparison_on(const llvm::BasicBlock* from, const llvm::BasicBlock* to,
                                        llvm::ScalarEvolution& evolution) {
  const auto* branch = from != nullptr ? llvm::dyn_cast<llvm::BranchInst>(from->getTerminator()) : nullptr;
  const auto* test = branch != nullptr && branch->isConditional()
                         ? llvm::dyn_cast<llvm::ICmpInst>(branch->getCondition())
                         : nullptr;
  if (test == nullptr || !test->getOperand(0)->getType()->isIntegerTy() ||
      branch->getSuccessor(0) == branch->getSuccessor(1))
    return std::nullopt;
  return Comparison{branch->getSuccessor(0) == to ? test->getPredicate() : test->getInversePredicate(),
                    evolution.getSCEV(test->getOperand(0)), evolution.getSCEV(test->getOperand(1))};
}

std::optional<Comparison> comparison_before(const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  const llvm::BasicBlock* preheader = loop.getLoopPreheader();
  return preheader != nullptr ? comparison_on(preheader->getSinglePredecessor(), preheader, evolution)
                              : std::nullopt;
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

std::optional<Row> FormulaWriter::as_row(llvm::Value* value) const {
  using llvm::CmpInst;
  if (!number_load_ || !llvm::isa<llvm::PHINode>(value) || !value->getType()->isIntegerTy())
    return std::nullopt;
  const auto* sequence = llvm::dyn_cast<llvm::SCEVAddRecExpr>(evolution_.getSCEV(value));
  if (sequence == nullptr || !sequence->getStepRecurrence(evolution_)->isOne()) return std::nullopt;
  const llvm::Loop& loop = *sequence->getLoop();
  std::optional<Comparison> test = comparison_on(loop.getLoopLatch(), loop.getHeader(), evolution_);
  if (!test) return std::nullopt;
  if (!llvm::isa<llvm::SCEVAddRecExpr>(test->left)) test = test->swapped();
  const auto [relation, tested, limit] = *test;
  llvm::Type* type = limit->getType();
  if (bits_of(limit) > bits_of(value) || (!is_irregular(limit) && !is_irregular(sequence->getStart())))
    return std::nullopt;
  const bool includes_limit = tested == evolution_.getTruncateOrNoop(sequence, type);
  if (!includes_limit && tested != evolution_.getTruncateOrNoop(sequence->getPostIncExpr(evolution_), type))
    return std::nullopt;

  // Without a test before the loop, wrong data could start it beyond its limit.
  const llvm::SCEV* first = evolution_.getTruncateOrNoop(sequence->getStart(), type);
  const bool is_steady = evolution_.isAvailableAtLoopEntry(limit, &loop);
  for (const CmpInst::Predicate less : {CmpInst::ICMP_SLT, CmpInst::ICMP_ULT}) {
    const bool is_signed = CmpInst::isSigned(less);
    const auto is_start = [&](const llvm::SCEV* narrow) {
      return bits_of(narrow) <= bits_of(value) &&
             sequence->getStart() == (is_signed ? evolution_.getNoopOrSignExtend(narrow, value->getType())
                                                : evolution_.getNoopOrZeroExtend(narrow, value->getType()));
    };
    if ((relation != less && (relation != CmpInst::ICMP_NE || !is_steady)) || !is_start(first)) continue;
    const CmpInst::Predicate within = includes_limit ? CmpInst::getNonStrictPredicate(less) : less;
    if (is_steady && (evolution_.isLoopEntryGuardedByCond(&loop, within, first, limit) ||
                      evolution_.isKnownPredicate(within, first, evolution_.applyLoopGuards(limit, &loop))))
      return Row{first, limit, limit, includes_limit, is_signed};
    // A limit that a store might change is loaded again in each turn.
    std::optional<Comparison> guard = relation == less ? comparison_before(loop, evolution_) : std::nullopt;
    if (guard && !is_start(guard->left)) guard = guard->swapped();
    if (guard && is_start(guard->left) && (guard->relation == less || guard->relation == within))
      return Row{first, guard->right, limit, includes_limit, is_signed};
  }
  return std::nullopt;
}

std::optional<Row> FormulaWriter::as_counted_row(llvm::Value* start, llvm::Value* counter) const {
  using namespace llvm::PatternMatch;
  if (!number_load_ || !counter->getType()->isIntegerTy()) return std::nullopt;
  const auto* sequence = llvm::dyn_cast<llvm::SCEVAddRecExpr>(evolution_.getSCEV(counter));
  if (sequence == nullptr || !sequence->getStart()->isZero() ||
      !sequence->getStepRecurrence(evolution_)->isOne())
    return std::nullopt;
  const llvm::Loop* loop = sequence->getLoop();
  const llvm::SCEV* repeats = evolution_.getBackedgeTakenCount(loop);
  if (auto* widened = llvm::dyn_cast<llvm::SExtInst>(start)) start = widened->getOperand(0);
  for (llvm::User* distance : start->users()) {
    llvm::Value* end = nullptr;
    if (!match(distance, m_NSWSub(m_Value(end), m_Specific(start)))) continue;
    const llvm::SCEV* first = evolution_.getSCEV(start);
    const llvm::SCEV* limit = evolution_.getSCEV(end);
    const llvm::SCEV* length = evolution_.getSCEV(distance);
    const auto is_above = [&](const llvm::SCEV* left, const llvm::SCEV* right) {
      return evolution_.isLoopEntryGuardedByCond(loop, llvm::CmpInst::ICMP_SGT, left, right);
    };
    if (repeats == evolution_.getMinusSCEV(length, evolution_.getOne(length->getType())) &&
        (is_above(length, evolution_.getZero(length->getType())) || is_above(limit, first)))
      return Row{first, limit, limit, false, true};
  }
  return std::nullopt;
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
  narrow_by_facts(value, depth);
}

void FormulaWriter::assume(llvm::Value* condition, bool holds, int depth) {
  llvm::Value* left = nullptr;
  llvm::Value* right = nullptr;
  if (auto* test = llvm::dyn_cast<llvm::ICmpInst>(condition)) {
    left = thawed(test->getOperand(0));
    right = thawed(test->getOperand(1));
    if (!test->isRelational() || !left->getType()->isIntegerTy() || bits_of(left) > 64) return;
    const llvm::CmpInst::Predicate relation = holds ? test->getPredicate() : test->getInversePredicate();
    facts_.push_back({left, relation, right});
    facts_.push_back({right, llvm::CmpInst::getSwappedPredicate(relation), left});
  } else if (depth < 4 &&
             (holds ? match(condition, pattern::m_LogicalAnd(pattern::m_Value(left), pattern::m_Value(right)))
                    : match(condition,
                            pattern::m_LogicalOr(pattern::m_Value(left), pattern::m_Value(right))))) {
    assume(left, holds, depth + 1);
    assume(right, holds, depth + 1);
  }
}

void FormulaWriter::assume_reached(const llvm::BasicBlock& block, const llvm::DominatorTree& dominators) {
  const llvm::DomTreeNode* node = dominators.getNode(&block);
  for (int steps = 0; node != nullptr && steps < 32; node = node->getIDom(), ++steps) {
    const llvm::BasicBlock* before = node->getBlock()->getSinglePredecessor();
    const auto* branch =
        before != nullptr ? llvm::dyn_cast<llvm::BranchInst>(before->getTerminator()) : nullptr;
    if (branch != nullptr && branch->isConditional())
      assume(branch->getCondition(), branch->getSuccessor(0) == node->getBlock());
  }
}

/// Only a bound that is one number in the launch is used, since a wide one would widen the other end.
void FormulaWriter::narrow_by_facts(const llvm::Value* value, int depth) {
  const std::vector<Fact> facts = std::exchange(facts_, {});
  for (const Fact& fact : facts) {
    if (fact.value != value || !llvm::isa<llvm::Instruction>(value) ||
        llvm::SCEVExprContains(evolution_.getSCEV(fact.bound),
                               [&](const llvm::SCEV* part) {
                                 return llvm::isa<llvm::SCEVAddRecExpr>(part) ||
                                        part == evolution_.getSCEV(job_.item->getArg(0));
                               }) ||
        is_irregular(evolution_.getSCEV(fact.bound))) {
      continue;
    }
    const Code reading = llvm::CmpInst::isSigned(fact.relation) ? Code::as_signed : Code::as_unsigned;
    const bool is_upper = llvm::ICmpInst::isLT(fact.relation) || llvm::ICmpInst::isLE(fact.relation);
    emit(reading, bits_of(value));
    write(fact.bound, depth + 1);
    emit(Code::constant, !llvm::CmpInst::isStrictPredicate(fact.relation) ? 0 : is_upper ? -1 : 1);
    emit(Code::add);
    emit(reading, bits_of(value));
    emit(is_upper ? Code::minimum : Code::maximum);
  }
  facts_ = facts;
}

void FormulaWriter::write_choice(llvm::SelectInst& choice, int depth) {
  for (const bool holds : {true, false}) {
    const std::size_t known = facts_.size();
    if (number_load_) assume(choice.getCondition(), holds);
    write_as(true, holds ? choice.getTrueValue() : choice.getFalseValue(), depth);
    facts_.resize(known);
  }
  emit(Code::either);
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

void FormulaWriter::write_row(const Row& row, int depth) {
  write_as(row.is_signed, row.first, depth);
  write_as(row.is_signed, row.limit, depth);
  if (row.first_limit != row.limit) {
    write_as(row.is_signed, row.first_limit, depth);
    emit(Code::either);
  }
  emit(Code::constant, INT64_MAX);  // or the sum would take a greater limit for a negative one
  emit(Code::minimum);
  emit(Code::constant, row.includes_limit ? 0 : -1);
  emit(Code::add);
  emit(Code::up_to);
}

bool FormulaWriter::write_phi(llvm::PHINode& phi, int depth) {
  if (const std::optional<Row> row = as_row(&phi)) {
    write_row(*row, depth);
    return true;
  }
  if (const std::optional<Counter> counter = as_counter(&phi)) {
    write(counter->start, depth);
    write_travel(*counter, depth);
    emit(Code::add);
    return true;
  }
  llvm::SmallSetVector<llvm::Value*, 8> sources;
  sources.insert(&phi);
  std::vector<llvm::Value*> origins;
  std::optional<bool> is_signed;  // as the midpoints among the sources are
  for (std::size_t k = 0; k < sources.size(); ++k) {
    auto* choice = llvm::dyn_cast<llvm::PHINode>(sources[k]);
    auto* step = llvm::dyn_cast<llvm::SelectInst>(sources[k]);
    const std::optional<Midpoint> middle = as_midpoint(sources[k]);
    if (choice != nullptr && (k == 0 || !llvm::isa<llvm::SCEVAddRecExpr>(evolution_.getSCEV(choice)))) {
      sources.insert_range(choice->incoming_values());
    } else if (step != nullptr && (as_midpoint(step->getTrueValue()) || as_midpoint(step->getFalseValue()))) {
      sources.insert_range(llvm::drop_begin(step->operand_values()));
    } else if (middle && is_signed.value_or(middle->is_signed) == middle->is_signed) {
      is_signed = middle->is_signed;
      sources.insert_range(std::array{middle->one, middle->other});
    } else {
      origins.push_back(sources[k]);
    }
  }
  if (is_signed == false) origins.push_back(llvm::Constant::getNullValue(phi.getType()));
  for (const auto [k, origin] : llvm::enumerate(origins)) {
    // One that is computed from itself ends in any value, once it is too deep.
    write_as(is_signed.value_or(true), +origin, depth + 2);
    if (k != 0) emit(Code::either);
  }
  return !origins.empty();
}

bool FormulaWriter::write_instruction(llvm::Instruction& instruction, int depth) {
  if (auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction)) {
    // Its values may be those of an earlier turn of a loop, of which the facts say nothing.
    const llvm::SaveAndRestore no_facts(facts_, std::vector<Fact>());
    return write_phi(*phi, depth);
  }
  if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction); load != nullptr && number_load_) {
    const std::optional<std::uint32_t> number = number_load_(*load);
    if (number) emit(Code::loaded, *number);
    return number.has_value();
  }
  if (auto* extreme = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&instruction)) {
    return write_pair(extreme->isMin() ? Code::minimum : Code::maximum, extreme->isSigned(),
                      extreme->getLHS(), extreme->getRHS(), depth);
  }
  if (llvm::Value* operand = nullptr;
      match(&instruction, pattern::m_Intrinsic<llvm::Intrinsic::usub_sat>(pattern::m_Value(operand)))) {
    write_as(false, operand, depth);
    emit(Code::constant, 0);
    emit(Code::either);
    return true;
  }
  if (llvm::Value* operand = nullptr;
      match(&instruction, pattern::m_Intrinsic<llvm::Intrinsic::abs>(pattern::m_Value(operand)))) {
    write_as(true, operand, depth);
    write_as(true, operand, depth);
    emit(Code::constant, -1);
    emit(Code::multiply);
    emit(Code::maximum);
    emit(Code::constant, 0);
    emit(Code::maximum);
    return true;
  }
  if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(&instruction)) {
    write_choice(*choice, depth);
    return true;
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
      if (llvm::cast<llvm::PossiblyDisjointInst>(instruction).isDisjoint())
        return write_sum(left, right, 1, depth);
      [[fallthrough]];
    case I::Xor:
      if (number == nullptr) return false;
      if (number->isMinusOne()) return opcode == I::Xor && write_sum(right, left, -1, depth);  // -1 - x
      if (number->isNegative()) return false;
      write(left, depth);
      emit(Code::constant, opcode == I::Or ? 0 : -number->getSExtValue());
      emit(Code::constant, number->getSExtValue());
      emit(Code::either);
      emit(Code::add);
      return true;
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
