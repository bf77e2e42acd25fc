// Turns a value of the item into a formula (format/bounds.hpp) that bounds it in terms of the argument words.
#pragma once

#include <optional>

#include <llvm/Analysis/ScalarEvolutionExpressions.h>

#include "compiler/ir/loop_analyses.hpp"
#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// A value that steps by a fixed amount in each iteration of a loop whose length has a bound.
struct Counter {
  llvm::Value* start;
  const llvm::SCEV* step;
  const llvm::SCEV* repeats;
};

/// A value that counts up by one between ends that the item has loaded, as over a row of a sparse matrix. Its
/// start plus its most repeats would be far beyond any end.
struct Row {
  const llvm::SCEV* first;
  const llvm::SCEV* first_limit;  // which the test before the loop has
  const llvm::SCEV* limit;
  bool includes_limit;
  bool is_signed;
};

/// Each `write` leaves one more interval on the formula's stack.
class FormulaWriter {
 public:
  using Code = abi::Operation::Code;

  /// Gives the number of the index array that a load reads, if it can be one.
  using NumberLoad = llvm::function_ref<std::optional<std::uint32_t>(llvm::LoadInst&)>;

  FormulaWriter(const Job& job, llvm::ScalarEvolution& evolution, NumberLoad number_load = {})
      : job_(job), evolution_(evolution), number_load_(number_load) {}

  std::optional<Counter> as_counter(llvm::Value* value) const;
  std::optional<Row> as_row(llvm::Value* value) const;
  /// The row that the sum of these two runs over, if the counter's limit is the distance to a loaded end.
  std::optional<Row> as_counted_row(llvm::Value* start, llvm::Value* counter) const;
  unsigned bits_of(const auto* value) const {
    return evolution_.isSCEVable(value->getType()) ? evolution_.getTypeSizeInBits(value->getType()) : 128;
  }

  /// Narrows later values by the branches that lead to the block.
  void assume_reached(const llvm::BasicBlock& block, const llvm::DominatorTree& dominators);

  void write(llvm::Value* value, int depth = 0);
  void write_row(const Row& row, int depth = 0);
  void write_count(const llvm::SCEV* count, int depth = 0);
  /// How far the counter can get from its start.
  void write_travel(const Counter& counter, int depth = 0);
  void emit(Code code, std::int64_t operand = 0) { formula.push_back({code, operand}); }
  bool is_too_long() const { return formula.size() > (number_load_ ? 600 : 200); }

  abi::Formula formula;

 private:
  struct Fact {
    llvm::Value* value;
    llvm::CmpInst::Predicate relation;
    llvm::Value* bound;
  };

  void assume(llvm::Value* condition, bool holds, int depth = 0);
  void narrow_by_facts(const llvm::Value* value, int depth);
  void write_choice(llvm::SelectInst& choice, int depth);
  void write(const llvm::SCEV* value, int depth);
  /// Whatever its type and LLVM's facts about it allow.
  void write_any(const llvm::SCEV* value);
  /// The integer that the value's bits stand for.
  void write_as(bool is_signed, auto* value, int depth);
  void write_all(Code code, bool is_signed, const llvm::SCEV* value, int depth);
  bool write_pair(Code code, bool is_signed, llvm::Value* left, llvm::Value* right, int depth);
  bool write_sum(llvm::Value* left, llvm::Value* right, std::int64_t factor, int depth);
  bool write_phi(llvm::PHINode& phi, int depth);
  bool write_instruction(llvm::Instruction& instruction, int depth);

  const Job& job_;
  llvm::ScalarEvolution& evolution_;
  NumberLoad number_load_;
  std::vector<Fact> facts_;
};

}  // namespace ferry::compiler
