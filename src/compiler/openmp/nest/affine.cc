#include "compiler/openmp/nest/affine.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

namespace ferry::compiler::openmp {
namespace {

using llvm::Instruction;
using llvm::Value;
using Maybe = std::optional<Polynomial>;
namespace pattern = llvm::PatternMatch;

constexpr std::size_t most_terms = 64;
constexpr std::int64_t largest_step = 64;

bool is_pure(const Instruction& instruction) {
  return llvm::isa<llvm::BinaryOperator, llvm::CastInst, llvm::GetElementPtrInst, llvm::CmpInst,
                   llvm::SelectInst>(instruction);
}

bool can_wrap(const Instruction& instruction) {
  return llvm::isa<llvm::OverflowingBinaryOperator, llvm::TruncInst>(instruction);
}

bool is_exact(const Instruction& instruction, bool is_signed) {
  return instruction.getType()->isIntegerTy(64) ||
         (is_signed ? instruction.hasNoSignedWrap() : instruction.hasNoUnsignedWrap());
}

Maybe sum(const Maybe& left, const Maybe& right) {
  return left && right ? Maybe(*left + *right) : std::nullopt;
}

}  // namespace

Polynomial Polynomial::constant(std::uint64_t value) { return Polynomial() + Polynomial{{{{}, value}}}; }

std::optional<std::int64_t> Polynomial::as_constant() const {
  if (terms.empty()) return 0;
  return terms.size() == 1 && terms.begin()->first.empty()
             ? std::optional<std::int64_t>(terms.begin()->second)
             : std::nullopt;
}

Polynomial Polynomial::factor_of(unsigned atom) const {
  Polynomial factor;
  for (const auto& [atoms, coefficient] : terms) {
    if (std::vector<unsigned> rest = atoms; std::erase(rest, atom) != 0) factor.terms[rest] = coefficient;
  }
  return factor;
}

Polynomial Polynomial::without(unsigned atom) const {
  Polynomial rest = *this;
  std::erase_if(rest.terms, [&](const auto& term) { return llvm::is_contained(term.first, atom); });
  return rest;
}

Polynomial operator+(Polynomial left, const Polynomial& right) {
  for (const auto& [atoms, coefficient] : right.terms) {
    left.terms[atoms] += coefficient;
    if (left.terms[atoms] == 0) left.terms.erase(atoms);
  }
  return left;
}

Polynomial operator*(const Polynomial& left, const Polynomial& right) {
  Polynomial product;
  for (const auto& [some, one] : left.terms) {
    for (const auto& [others, two] : right.terms) {
      std::vector<unsigned> atoms;
      std::ranges::merge(some, others, std::back_inserter(atoms));
      product = std::move(product) + Polynomial{{{atoms, one * two}}};
    }
  }
  return product;
}

llvm::ConstantRange Affine::Atom::range() const {
  const llvm::ConstantRange own = llvm::computeConstantRange(value, is_signed);
  return is_signed ? own.sextOrTrunc(64) : own.zextOrTrunc(64);
}

Affine::Affine(Instruction& iteration)
    : dominators(*iteration.getFunction()),
      loops(dominators),
      stripe(loops.getLoopFor(iteration.getParent())),
      atoms{{&iteration, true, Atom::counter}} {}

std::vector<llvm::Loop*> Affine::inner_loops() const {
  std::vector<llvm::Loop*> inner;
  llvm::copy_if(loops.getLoopsInPreorder(), std::back_inserter(inner),
                [&](const llvm::Loop* loop) { return loop != stripe; });
  return inner;
}

bool Affine::varies(const Polynomial& polynomial) const {
  return llvm::any_of(polynomial.terms, [&](const auto& term) {
    return llvm::any_of(term.first, [&](unsigned k) { return atoms[k].kind != Atom::invariant; });
  });
}

/// Whether the survey can tell its least and greatest value. Its steady atoms must be as small as `i % 2`.
bool Affine::has_extremes(const Polynomial& polynomial) const {
  return llvm::all_of(polynomial.terms, [&](const auto& term) {
    return llvm::none_of(term.first, [&](unsigned k) {
      return atoms[k].kind == Atom::steady && atoms[k].range().getMinSignedBits() > 8;
    });
  });
}

/// It may follow the iteration, as in a triangle, or change a little, as between red and black cells.
bool Affine::can_end_loop(const Polynomial& polynomial) const {
  return has_extremes(polynomial) && !varies((polynomial - steady_part(polynomial)).without(iteration_atom));
}

Polynomial Affine::steady_part(Polynomial polynomial) const {
  std::erase_if(polynomial.terms, [&](const auto& term) {
    return llvm::none_of(term.first, [&](unsigned k) { return atoms[k].kind == Atom::steady; });
  });
  return polynomial;
}

Polynomial Affine::atom(Value* value, bool is_signed, Atom::Kind kind) {
  const auto known = llvm::find_if(
      atoms, [&](const Atom& each) { return each.value == value && each.is_signed == is_signed; });
  const unsigned number = known - atoms.begin();
  if (known == atoms.end()) atoms.push_back({value, is_signed, kind});
  return {{{{number}, 1}}};
}

Maybe Affine::product(const Maybe& left, const Maybe& right) const {
  if (!left || !right || (varies(*left) && varies(*right)) ||
      left->terms.size() * right->terms.size() > most_terms)
    return std::nullopt;
  return *left * *right;
}

Maybe Affine::describe(Value* value, bool is_signed) {
  llvm::Type* type = value->getType();
  if (!type->isPointerTy() && (!type->isIntegerTy() || type->getIntegerBitWidth() > 64)) return std::nullopt;
  is_signed = is_signed || type->isPointerTy() || type->isIntegerTy(64);
  if (const auto* number = llvm::dyn_cast<llvm::ConstantInt>(value))
    return Polynomial::constant(is_signed ? number->getSExtValue() : number->getZExtValue());
  if (value == atoms[iteration_atom].value) return atom(value, true, Atom::counter);
  if (const auto known = described_.find({value, is_signed}); known != described_.end()) return known->second;
  auto* instruction = llvm::dyn_cast<Instruction>(value);
  Maybe result = instruction != nullptr ? describe_instruction(*instruction, is_signed) : std::nullopt;
  if (!result && (is_invariant(value) || llvm::isa<llvm::AllocaInst>(value)))
    result = atom(value, is_signed, Atom::invariant);
  if (!result && instruction != nullptr && type->isIntegerTy(32)) {
    result = describe_low_bits(value);
    if (result && !has_extremes(*result)) result.reset();
    if (result) wrapping.push_back({*result, is_signed});
  }
  if (!result && type->isIntegerTy() && is_steady(value)) result = atom(value, is_signed, Atom::steady);
  return described_[{value, is_signed}] = result;
}

Maybe Affine::describe_arithmetic(Instruction& instruction, const auto& describe_operand) {
  const auto operand = [&](unsigned place) { return describe_operand(instruction.getOperand(place)); };
  switch (instruction.getOpcode()) {
    case Instruction::Add: return sum(operand(0), operand(1));
    case Instruction::Sub: return sum(operand(0), product(operand(1), Polynomial::constant(-1)));
    case Instruction::Mul: return product(operand(0), operand(1));
    case Instruction::Shl: {
      const auto* bits = llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(1));
      return bits != nullptr && bits->getZExtValue() < 63
                 ? product(operand(0), Polynomial::constant(1ULL << bits->getZExtValue()))
                 : std::nullopt;
    }
    default: return operand(0);  // a truncation
  }
}

/// A polynomial that agrees with the integer in as many bits as that has.
Maybe Affine::describe_low_bits(Value* value) {
  auto* instruction = llvm::dyn_cast<Instruction>(value);
  if (instruction == nullptr || value == atoms[iteration_atom].value || is_invariant(value))
    return describe(value);
  if (value->getType()->getIntegerBitWidth() > 64) return std::nullopt;
  if (const auto known = low_bits_.find(value); known != low_bits_.end()) return known->second;
  Maybe result = can_wrap(*instruction)
                     ? describe_arithmetic(*instruction, [&](Value* part) { return describe_low_bits(part); })
                     : describe_instruction(*instruction, true);
  if (!result && llvm::isa<llvm::PHINode>(value)) result = describe_instruction(*instruction, false);
  return low_bits_[value] = result;
}

Maybe Affine::describe_instruction(Instruction& instruction, bool is_signed) {
  const auto operand = [&](unsigned place) { return describe(instruction.getOperand(place), is_signed); };
  if (can_wrap(instruction)) {
    return is_exact(instruction, is_signed)
               ? describe_arithmetic(instruction, [&](Value* part) { return describe(part, is_signed); })
               : std::nullopt;
  }
  switch (instruction.getOpcode()) {
    case Instruction::SExt: return is_signed ? operand(0) : std::nullopt;
    case Instruction::ZExt: return describe(instruction.getOperand(0), instruction.hasNonNeg());
    case Instruction::GetElementPtr: {
      llvm::SmallMapVector<Value*, llvm::APInt, 4> indices;
      llvm::APInt offset(64, 0);
      if (!llvm::cast<llvm::GEPOperator>(instruction)
               .collectOffset(instruction.getDataLayout(), 64, indices, offset))
        return std::nullopt;
      Maybe address = sum(operand(0), Polynomial::constant(offset.getZExtValue()));
      for (const auto& [index, scale] : indices)
        address = sum(address, product(describe(index), Polynomial::constant(scale.getZExtValue())));
      return address;
    }
    case Instruction::PHI: {
      const llvm::Loop* loop = loops.getLoopFor(instruction.getParent());
      const Counted* known =
          loop != nullptr && loop->getHeader() == instruction.getParent() ? counted(loop) : nullptr;
      if (known == nullptr || known->index != &instruction ||
          (known->is_signed != is_signed && !instruction.getType()->isIntegerTy(64)))
        return std::nullopt;
      return known->first + atom(&instruction, true, Atom::counter) * Polynomial::constant(known->step);
    }
    default: return std::nullopt;
  }
}

const Counted* Affine::counted(const llvm::Loop* loop) {
  if (loop == stripe) return nullptr;
  const auto [known, is_new] = counted_.try_emplace(loop);
  if (is_new) known->second = count(*loop);
  return known->second ? &*known->second : nullptr;
}

std::optional<Counted> Affine::count(const llvm::Loop& loop) {
  llvm::BasicBlock* header = loop.getHeader();
  auto* branch = llvm::dyn_cast<llvm::BranchInst>(header->getTerminator());
  if (loop.getExitingBlock() != header || loop.getLoopLatch() == nullptr || loop.getLoopLatch() == header ||
      loop.getLoopPredecessor() == nullptr || branch == nullptr || !loop.contains(branch->getSuccessor(0))) {
    return std::nullopt;
  }
  auto* test = llvm::dyn_cast<llvm::ICmpInst>(branch->getCondition());
  Value* tested = nullptr;
  if (test == nullptr || test->getPredicate() == llvm::CmpInst::ICMP_EQ ||
      !match(test->getOperand(0), pattern::m_SExtOrSelf(pattern::m_Value(tested))))
    return std::nullopt;
  auto* index = llvm::dyn_cast<llvm::PHINode>(tested);
  if (index == nullptr || index->getParent() != header || !index->getType()->isIntegerTy() ||
      index->getType()->getIntegerBitWidth() < 32)
    return std::nullopt;
  auto* next = llvm::dyn_cast<Instruction>(index->getIncomingValueForBlock(loop.getLoopLatch()));
  llvm::ConstantInt* change = nullptr;
  if (next == nullptr ||
      !match(next, pattern::m_Add(pattern::m_Specific(index), pattern::m_ConstantInt(change))) ||
      change->getBitWidth() > 64)
    return std::nullopt;

  const std::int64_t step = change->getSExtValue();
  llvm::CmpInst::Predicate relation = test->getPredicate();
  if (relation == llvm::CmpInst::ICMP_NE) {
    if (step != 1 && step != -1) return std::nullopt;
    relation = step > 0 ? llvm::CmpInst::ICMP_SLT : llvm::CmpInst::ICMP_SGT;
  }
  const bool rises = llvm::ICmpInst::isLT(relation) || llvm::ICmpInst::isLE(relation);
  const bool has_signed_test = llvm::CmpInst::isSigned(relation);
  if (step == 0 || rises != (step > 0) || step > largest_step || step < -largest_step ||
      (!rises && !has_signed_test))
    return std::nullopt;
  // The survey refuses ends that are negative under an unsigned test, or large enough to wrap.
  const bool is_signed = has_signed_test || tested != test->getOperand(0) || next->hasNoSignedWrap();
  Value* start = index->getIncomingValueForBlock(loop.getLoopPredecessor());
  const Maybe first = describe(start, is_signed);
  const Maybe bound = describe(test->getOperand(1), has_signed_test);
  if (!first || !bound || !can_end_loop(*first) || !can_end_loop(*bound)) return std::nullopt;
  const Polynomial distance = (rises ? *bound - *first : *first - *bound) +
                              Polynomial::constant(llvm::CmpInst::isNonStrictPredicate(relation) ? 1 : 0);
  const unsigned turn = atom(index, true, Atom::counter).terms.begin()->first[0];
  return Counted{
      index, start, step, turn, *first, distance, is_signed, relation, !varies(*first) && !varies(*bound)};
}

/// In the first iteration, if each uniform loop has a turn.
bool Affine::always_runs(const llvm::BasicBlock* block) {
  const llvm::Loop* loop = loops.getLoopFor(block);
  if (loop == nullptr) {
    return llvm::all_of(*block->getParent(), [&](const llvm::BasicBlock& end) {
      return !llvm::succ_empty(&end) || dominators.dominates(block, &end);
    });
  }
  if (loop->getLoopLatch() == nullptr || loop->getLoopPredecessor() == nullptr ||
      !dominators.dominates(block, loop->getLoopLatch()))
    return false;
  if (loop == stripe) return true;
  return (block == loop->getHeader() || (counted(loop) != nullptr && counted(loop)->is_uniform)) &&
         loop->getLoopPreheader() != nullptr && always_runs(loop->getLoopPreheader());
}

bool Affine::is_invariant(Value* value) {
  auto* instruction = llvm::dyn_cast<Instruction>(value);
  if (instruction == nullptr)
    return llvm::isa<llvm::Argument>(value) ? llvm::cast<llvm::Argument>(value)->getArgNo() == 1
                                            : !llvm::isa<llvm::UndefValue>(value);
  if (const auto known = invariant_.find(value); known != invariant_.end()) return known->second;
  const Instruction* start = dominators.getRoot()->getTerminator();
  const bool is_so =
      (is_pure(*instruction) || llvm::isa<llvm::LoadInst>(instruction)) &&
      llvm::all_of(instruction->operand_values(), [&](Value* operand) { return is_invariant(operand); }) &&
      (instruction->hasMetadata(llvm::LLVMContext::MD_invariant_load) ||
       llvm::isSafeToSpeculativelyExecute(instruction, start) || always_runs(instruction->getParent()) ||
       is_field_of_used_object(*instruction));
  return invariant_[value] = is_so;
}

bool Affine::is_steady(Value* value) {
  if (value == atoms[iteration_atom].value || is_invariant(value)) return true;
  auto* instruction = llvm::dyn_cast<Instruction>(value);
  if (instruction == nullptr || !is_pure(*instruction)) return false;
  if (const auto known = steady_.find(value); known != steady_.end()) return known->second;
  const bool is_so =
      llvm::all_of(instruction->operand_values(), [&](Value* operand) { return is_steady(operand); });
  return steady_[value] = is_so;
}

/// A struct whose one field is always read is there whole. That read must not be in a loop beside the load,
/// since the survey may not yet know that such a loop has a turn.
bool Affine::is_field_of_used_object(Instruction& load) {
  const auto as_field = [](Value* pointer) {
    auto* field = llvm::dyn_cast_or_null<llvm::GetElementPtrInst>(pointer);
    const bool is_field = field != nullptr && field->getSourceElementType()->isStructTy() &&
                          field->hasAllConstantIndices() && match(field->getOperand(1), pattern::m_Zero());
    return is_field ? field : nullptr;
  };
  llvm::GetElementPtrInst* field = as_field(llvm::getLoadStorePointerOperand(&load));
  return field != nullptr && llvm::any_of(llvm::instructions(*load.getFunction()), [&](Instruction& other) {
           const llvm::GetElementPtrInst* used = as_field(llvm::getLoadStorePointerOperand(&other));
           const llvm::Loop* loop = loops.getLoopFor(other.getParent());
           return used != nullptr && (loop == nullptr || loop->contains(&load)) &&
                  used->getPointerOperand() == field->getPointerOperand() &&
                  used->getSourceElementType() == field->getSourceElementType() &&
                  always_runs(other.getParent());
         });
}

}  // namespace ferry::compiler::openmp
