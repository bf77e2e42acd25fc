// An address is a linear part, which argument_words.cc finds, plus a spread: a formula for whatever else was
// added.
#include "compiler/gpu/mirror/ranges.hpp"

#include <numeric>

#include "compiler/item/argument_words.hpp"
#include "compiler/item/formula.hpp"

namespace ferry::compiler {
namespace {

using Code = abi::Operation::Code;

constexpr std::int64_t widest_part = INT32_MAX - (1 << 20);
constexpr std::int64_t largest_stride = 1024;  // beyond it, most of a range would be copied for nothing

/// The period divides the distance between any two of the access's addresses.
struct PeriodicRange {
  abi::Range range;
  std::uint64_t period;
};

std::uint64_t magnitude(std::uint64_t number) { return std::min(number, -number); }

/// As in `row = &values[starts[i]]` and `row[k]` for each k below `starts[i + 1] - starts[i]`. Bounded one by
/// one, the start and the counter would reach twice as far as the values do.
struct CountedRow {
  const llvm::Value* start;
  const llvm::Value* counter;
  Row row;
};

std::optional<CountedRow> find_counted_row(const Job& job, llvm::Value& pointer,
                                           const FormulaWriter& writer) {
  std::vector<std::pair<llvm::Value*, std::uint64_t>> terms;
  decompose(job, pointer, [&](llvm::Value& value, std::uint64_t factor) -> std::optional<llvm::Value*> {
    terms.emplace_back(&value, factor);
    return nullptr;
  });
  const auto is_once = [&](const llvm::Value* term) {
    return llvm::count(llvm::make_first_range(terms), term) == 1;
  };
  for (const auto [start, factor] : terms) {
    for (const auto [counter, same] : terms) {
      const std::optional<Row> row = factor == same ? writer.as_counted_row(start, counter) : std::nullopt;
      if (row && is_once(start) && is_once(counter)) return CountedRow{start, counter, *row};
    }
  }
  return std::nullopt;
}

std::optional<PeriodicRange> find_with_spread(const Job& job, const Access& access, LoopAnalyses& analyses,
                                              FormulaWriter::NumberLoad number_load = {}) {
  const auto* size = llvm::dyn_cast<llvm::ConstantInt>(access.size);
  if (size == nullptr || access.instruction().getFunction() != job.item) return std::nullopt;

  llvm::ScalarEvolution& evolution = analyses.evolution;
  FormulaWriter writer(job, evolution, number_load);
  writer.emit(Code::constant, 0);
  std::uint64_t period = 0;
  const auto add_part = [&](const llvm::SCEV* unit, std::uint64_t factor, bool is_travel, const auto& write) {
    FormulaWriter part(job, evolution, number_load);
    if (number_load && !is_travel)
      part.assume_reached(*access.instruction().getParent(), analyses.dominators);
    write(part);
    // So wide a part is limited only by its type.
    const abi::Bounds bounds = abi::evaluate(part.formula, job.words, 0, job.request.items);
    if (bounds.visits >= widest_part || (!is_travel && bounds.high - bounds.low >= widest_part)) return false;
    llvm::append_range(writer.formula, part.formula);
    writer.emit(Code::constant, static_cast<std::int64_t>(factor));
    writer.emit(Code::multiply);
    writer.emit(Code::add);
    const auto* step = is_travel ? llvm::dyn_cast<llvm::SCEVConstant>(unit) : nullptr;
    period = std::gcd(period, magnitude(factor * (step != nullptr ? step->getAPInt().getSExtValue() : 1)));
    return evolution.getMinTrailingZeros(unit) + std::countr_zero(factor) >= Log2(access.alignment);
  };
  const std::optional<CountedRow> counted = find_counted_row(job, **access.pointer, writer);
  const std::optional<Linear> address = decompose(
      job, **access.pointer, [&](llvm::Value& value, std::uint64_t factor) -> std::optional<llvm::Value*> {
        if (counted && &value == counted->start) return nullptr;
        if (counted && &value == counted->counter) {
          const auto row = [&](FormulaWriter& part) { part.write_row(counted->row); };
          return add_part(evolution.getOne(value.getType()), factor, false, row)
                     ? std::optional<llvm::Value*>(nullptr)
                     : std::nullopt;
        }
        if (const std::optional<Counter> counter = writer.as_counter(&value);
            counter && !writer.as_row(&value)) {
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
  return PeriodicRange{{.base = address->expression,
                        .stride = static_cast<std::int64_t>(address->per_item),
                        .size = size->getZExtValue(),
                        .alignment = static_cast<std::uint32_t>(access.alignment.value()),
                        .use = access.writes ? abi::Range::written : abi::Range::read,
                        .spread = std::move(writer.formula)},
                       std::gcd(period, magnitude(address->per_item))};
}

}  // namespace

class RangeFinder::IndexSearch {
 public:
  IndexSearch(const RangeFinder& finder, std::vector<abi::IndexArray>& arrays)
      : finder_(finder), arrays_(arrays) {}

  std::optional<PeriodicRange> find(const Access& access) {
    return find_with_spread(finder_.job_, access, *finder_.analyses_,
                            [&](llvm::LoadInst& load) { return number_of(load); });
  }

 private:
  std::optional<std::uint32_t> number_of(llvm::LoadInst& load) {
    // A load that depends on itself, as along a list, finds nothing here.
    if (const auto [known, is_new] = numbers_.try_emplace(&load); !is_new) return known->second;
    const unsigned bits = load.getType()->isIntegerTy() ? load.getType()->getIntegerBitWidth() : 0;
    if (!load.isSimple() || load.getPointerAddressSpace() != 0 ||
        !llvm::is_contained({8U, 16U, 32U, 64U}, bits) || load.getAlign() < bits / 8 ||
        numbers_.size() > most_loads) {
      return std::nullopt;
    }
    std::optional<PeriodicRange> found = find(accesses_of(load).front());
    if (!found) return std::nullopt;
    const bool has_period = found->period != 0 && found->period % (bits / 8) == 0;
    const abi::IndexArray array{std::move(found->range), has_period ? found->period : bits / 8,
                                bits >= 32 || llvm::any_of(load.users(), llvm::IsaPred<llvm::SExtInst>)};
    if (!llvm::is_contained(arrays_, array)) arrays_.push_back(array);
    return numbers_[&load] = llvm::find(arrays_, array) - arrays_.begin();
  }

  static constexpr std::size_t most_loads = 16;  // behind one address

  const RangeFinder& finder_;
  std::vector<abi::IndexArray>& arrays_;
  std::map<const llvm::LoadInst*, std::optional<std::uint32_t>> numbers_;
};

RangeFinder::RangeFinder(const Job& job) : job_(job), analyses_(std::make_unique<LoopAnalyses>(*job.item)) {}
RangeFinder::~RangeFinder() = default;

bool RangeFinder::fits(const abi::Range& range) const {
  const auto reach = range.reach(job_.words, evaluate(job_, range.base), 0, job_.request.items);
  return reach && !reach->is_sparse;
}

std::optional<abi::Range> RangeFinder::find(const Access& access) const {
  if (std::optional<abi::Range> linear = range_of(job_, access)) {
    return std::abs(linear->stride) <= largest_stride ? linear : std::nullopt;
  }
  const std::optional<PeriodicRange> found = find_with_spread(job_, access, *analyses_);
  return found && fits(found->range) ? std::optional(found->range) : std::nullopt;
}

std::optional<abi::Range> RangeFinder::find(const Access& access,
                                            std::vector<abi::IndexArray>& index_arrays) const {
  if (std::optional<abi::Range> known = find(access)) return known;
  const std::optional<PeriodicRange> found = IndexSearch(*this, index_arrays).find(access);
  return found ? std::optional(found->range) : std::nullopt;
}

llvm::ScalarEvolution& RangeFinder::evolution() const { return analyses_->evolution; }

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
