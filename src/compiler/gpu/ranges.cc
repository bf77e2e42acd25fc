// An address is a linear part, which words.cc finds, plus a spread: a formula for whatever else was added.
// The formula follows the instructions, and asks scalar evolution only about loops, because that rewrites a
// remainder as a difference, whose interval is far wider.
#include "compiler/gpu/ranges.hpp"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/words.hpp"

namespace ferry::compiler {
namespace {

using abi::Operation;
using Code = Operation::Code;

constexpr std::size_t longest_formula = 200;
constexpr int deepest_value = 16;
constexpr std::int64_t widest_part = INT32_MAX - (1 << 20);
constexpr std::int64_t largest_stride = 1024;  // beyond it, most of a range would be copied for nothing

/// A value that steps by a fixed amount in each iteration of a loop whose length has a bound.
struct Counter {
  llvm::Value* start;
  const llvm::SCEV* step;
  const llvm::SCEV* repeats;
};

llvm::Value* thawed(llvm::Value* value) {
  auto* frozen = llvm::dyn_cast<llvm::FreezeInst>(value);
  return frozen != nullptr ? frozen->getOperand(0) : value;
}

class FormulaWriter {
 public:
  FormulaWriter(const Job& job, llvm::ScalarEvolution& evolution) : job_(job), evolution_(evolution) {}

  unsigned bits_of(const auto* value) const {
    return evolution_.isSCEVable(value->getType()) ? evolution_.getTypeSizeInBits(value->getType()) : 128;
  }

  std::optional<Counter> as_counter(llvm::Value* value) const {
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

  /// How far the counter can get from its start.
  void write_travel(const Counter& counter, int depth) {
    write(counter.step, depth);
    write_repeats(counter.repeats, depth);
    emit(Code::multiply);
  }

  void write(llvm::Value* value, int depth) {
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

  void emit(Code code, std::int64_t operand = 0) { formula.push_back({code, operand}); }
  bool is_too_long() const { return formula.size() > longest_formula; }

  abi::Formula formula;

 private:
  /// Whatever its type and LLVM's facts about it allow.
  void write_any(const llvm::SCEV* value) {
    const llvm::ConstantRange range = evolution_.getSignedRange(value);
    const llvm::ConstantRange narrow = range.getBitWidth() > 64 ? range.truncate(64) : range;
    emit(Code::constant, narrow.getSignedMin().getSExtValue());
    emit(Code::constant, narrow.getSignedMax().getSExtValue());
    emit(Code::either);
  }

  /// The integer that the value's bits stand for.
  void write_as(bool is_signed, auto* value, int depth) {
    write(value, depth);
    emit(is_signed ? Code::as_signed : Code::as_unsigned, bits_of(value));
  }

  bool write_pair(Code code, bool is_signed, llvm::Value* left, llvm::Value* right, int depth) {
    write_as(is_signed, left, depth);
    write_as(is_signed, right, depth);
    emit(code);
    return true;
  }

  bool write_sum(llvm::Value* left, llvm::Value* right, std::int64_t factor, int depth) {
    write(left, depth);
    write(right, depth);
    emit(Code::constant, factor);
    emit(Code::multiply);
    emit(Code::add);
    return true;
  }

  bool write_phi(llvm::PHINode& phi, int depth) {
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

  bool write_instruction(llvm::Instruction& instruction, int depth) {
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
      case I::Sub: return write_sum(left, right, -1, depth);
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

  void write_repeats(const llvm::SCEV* repeats, int depth) {
    write_as(false, repeats, depth);
    emit(Code::iterations);
  }

  void write_all(Code code, bool is_signed, const llvm::SCEV* value, int depth) {
    for (const auto [k, operand] : llvm::enumerate(value->operands())) {
      write_as(is_signed, +operand, depth);
      if (k != 0) emit(code);
    }
  }

  void write(const llvm::SCEV* value, int depth) {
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

  const Job& job_;
  llvm::ScalarEvolution& evolution_;
};

}  // namespace

struct RangeFinder::Analyses {
  explicit Analyses(llvm::Function& item)
      : assumptions(item),
        dominators(item),
        loops(dominators),
        evolution(item, library, assumptions, dominators, loops) {}

  llvm::TargetLibraryInfoImpl no_library{llvm::Triple()};
  llvm::TargetLibraryInfo library{no_library};
  llvm::AssumptionCache assumptions;
  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::ScalarEvolution evolution;
};

RangeFinder::RangeFinder(const Job& job) : job_(job), analyses_(std::make_unique<Analyses>(*job.item)) {}
RangeFinder::~RangeFinder() = default;

std::optional<abi::Range> RangeFinder::find(const Access& access) const {
  if (std::optional<abi::Range> linear = range_of(job_, access)) {
    return std::abs(linear->stride) <= largest_stride ? linear : std::nullopt;
  }
  const auto* size = llvm::dyn_cast<llvm::ConstantInt>(access.size);
  if (size == nullptr || access.instruction().getFunction() != job_.item) return std::nullopt;

  llvm::ScalarEvolution& evolution = analyses_->evolution;
  FormulaWriter writer(job_, evolution);
  writer.emit(Code::constant, 0);
  const auto add_part = [&](const llvm::SCEV* unit, std::uint64_t factor, bool is_travel, const auto& write) {
    FormulaWriter part(job_, evolution);
    write(part);
    // So wide a part is limited only by its type, as an index read from memory is.
    const abi::Bounds bounds = abi::evaluate(part.formula, job_.words, 0, job_.request.items);
    if (bounds.visits >= widest_part || (!is_travel && bounds.high - bounds.low >= widest_part)) return false;
    llvm::append_range(writer.formula, part.formula);
    writer.emit(Code::constant, static_cast<std::int64_t>(factor));
    writer.emit(Code::multiply);
    writer.emit(Code::add);
    return evolution.getMinTrailingZeros(unit) + std::countr_zero(factor) >= Log2(access.alignment);
  };
  const std::optional<Linear> address = decompose(
      job_, **access.pointer, [&](llvm::Value& value, std::uint64_t factor) -> std::optional<llvm::Value*> {
        if (const std::optional<Counter> counter = writer.as_counter(&value)) {
          const auto travel = [&](FormulaWriter& part) { part.write_travel(*counter, 0); };
          return add_part(counter->step, factor, true, travel) ? std::optional(counter->start) : std::nullopt;
        }
        const auto whole = [&](FormulaWriter& part) { part.write(&value, 0); };
        if (value.getType()->isPointerTy() || !add_part(evolution.getSCEV(&value), factor, false, whole)) {
          return std::nullopt;
        }
        return nullptr;
      });
  if (!address || writer.is_too_long()) return std::nullopt;

  const abi::Range range{.base = address->expression,
                         .stride = static_cast<std::int64_t>(address->per_item),
                         .size = size->getZExtValue(),
                         .alignment = static_cast<std::uint32_t>(access.alignment.value()),
                         .use = access.writes ? abi::Range::written : abi::Range::read,
                         .spread = std::move(writer.formula)};
  return range.extent(job_.words, evaluate(job_, range.base), 0, job_.request.items) ? std::optional(range)
                                                                                     : std::nullopt;
}

bool RangeFinder::always_passes(const llvm::SmallPtrSetImpl<const llvm::BasicBlock*>& blocks) const {
  llvm::SmallPtrSet<const llvm::BasicBlock*, 32> seen(blocks.begin(), blocks.end());
  std::vector<const llvm::BasicBlock*> pending{&job_.item->getEntryBlock()};
  while (!pending.empty()) {
    const llvm::BasicBlock* block = pending.back();
    pending.pop_back();
    if (!seen.insert(block).second) continue;
    if (llvm::isa<llvm::ReturnInst>(block->getTerminator())) return false;
    llvm::append_range(pending, llvm::successors(block));
  }
  return true;
}

}  // namespace ferry::compiler
