// An address is a linear part, which argument_words.cc finds, plus a spread: a formula for whatever else was
// added.
#include "compiler/gpu/mirror/ranges.hpp"

#include "compiler/item/argument_words.hpp"
#include "compiler/item/formula.hpp"

namespace ferry::compiler {
namespace {

using Code = abi::Operation::Code;

constexpr std::int64_t widest_part = INT32_MAX - (1 << 20);
constexpr std::int64_t largest_stride = 1024;  // beyond it, most of a range would be copied for nothing

}  // namespace

RangeFinder::RangeFinder(const Job& job) : job_(job), analyses_(std::make_unique<LoopAnalyses>(*job.item)) {}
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

std::optional<std::uint32_t> RangeFinder::aligning_word(const Access& access) const {
  if (access.instruction().getFunction() != job_.item) return std::nullopt;
  llvm::ScalarEvolution& evolution = analyses_->evolution;
  const llvm::SCEV* address = evolution.getSCEV(*access.pointer);
  const auto* base = llvm::dyn_cast<llvm::SCEVUnknown>(evolution.getPointerBase(address));
  if (base == nullptr ||
      evolution.getMinTrailingZeros(evolution.removePointerBase(address)) < Log2(access.alignment))
    return std::nullopt;
  return as_word(*base->getValue());
}

std::optional<Sweep> RangeFinder::sweep(const Access& access) const {
  return write_sweep(access, *analyses_);
}

const llvm::Loop* RangeFinder::loop_of(const llvm::Instruction& instruction) const {
  return analyses_->loops.getLoopFor(instruction.getParent());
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
