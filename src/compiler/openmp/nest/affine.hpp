// Addresses and loop bounds in a twin's body, as polynomials that the host can evaluate before a launch.
// LLVM's scalar evolution will not do: a bound that is loaded from shared memory is no invariant to it.
#pragma once

#include <map>
#include <optional>

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

namespace ferry::compiler::openmp {

/// Thrown for a loop whose inner loops stay as they are.
struct Unfit {};

/// Its variables are numbers of Affine's atoms. The arithmetic is modulo 2^64.
struct Polynomial {
  std::map<std::vector<unsigned>, std::uint64_t> terms;

  static Polynomial constant(std::uint64_t value);
  std::optional<std::int64_t> as_constant() const;
  /// What multiplies the atom, and what is left without it.
  Polynomial factor_of(unsigned atom) const;
  Polynomial without(unsigned atom) const;

  friend Polynomial operator+(Polynomial left, const Polynomial& right);
  friend Polynomial operator*(const Polynomial& left, const Polynomial& right);
  friend Polynomial operator-(const Polynomial& left, const Polynomial& right) {
    return left + right * constant(-1);
  }
};

/// An inner loop that only its header's test ends, after the same number of turns throughout an iteration.
struct Counted {
  llvm::PHINode* index;
  llvm::Value* start;
  std::int64_t step;
  unsigned turn;        // the atom that counts from 0
  Polynomial first;     // the index, as the test sees it
  Polynomial distance;  // from there to the first value that fails the test
  bool is_signed;
  llvm::CmpInst::Predicate test;  // never an equality
  bool is_uniform;                // its ends are the same in every iteration
};

class Affine {
 public:
  struct Atom {
    enum Kind : std::uint8_t {
      invariant,
      counter,  // the iteration's number, or a loop's turn
      steady    // unknown, but the same in all turns of an iteration
    };

    llvm::Value* value;
    bool is_signed;
    Kind kind;

    /// What the form of a steady one allows, in 64 bits.
    llvm::ConstantRange range() const;
  };
  static constexpr unsigned iteration_atom = 0;

  /// A 32-bit integer that may wrap, which was described as if it did not. So is an `int` that counts from a
  /// variable, since Clang counts such a loop's iterations without a sign.
  struct Wrapping {
    Polynomial value;
    bool is_signed;
  };

  /// `iteration` is the instruction that gives the number of the worksharing loop's iteration.
  explicit Affine(llvm::Instruction& iteration);

  /// Of a pointer, or an integer extended to 64 bits. No term has two atoms that vary.
  std::optional<Polynomial> describe(llvm::Value* value, bool is_signed = true);
  /// Null for any other loop.
  const Counted* counted(const llvm::Loop* loop);

  /// Whether an iteration runs it, and not what comes before or after an item's iterations.
  bool is_in_iteration(const llvm::Instruction& instruction) const {
    return stripe == nullptr || stripe->contains(&instruction);
  }
  /// Outer ones first.
  std::vector<llvm::Loop*> inner_loops() const;
  bool varies(const Polynomial& polynomial) const;
  /// The terms that have a steady atom.
  Polynomial steady_part(Polynomial polynomial) const;

  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::Loop* stripe;  // over an item's iterations, if it has several
  std::vector<Atom> atoms;
  std::vector<Wrapping> wrapping;  // the survey must see that each fits its type

 private:
  Polynomial atom(llvm::Value* value, bool is_signed, Atom::Kind kind);
  std::optional<Polynomial> describe_instruction(llvm::Instruction& instruction, bool is_signed);
  std::optional<Polynomial> describe_low_bits(llvm::Value* value);
  std::optional<Polynomial> describe_arithmetic(llvm::Instruction& instruction, const auto& describe_operand);
  std::optional<Polynomial> product(const std::optional<Polynomial>& left,
                                    const std::optional<Polynomial>& right) const;
  std::optional<Counted> count(const llvm::Loop& loop);
  bool is_invariant(llvm::Value* value);
  bool has_extremes(const Polynomial& polynomial) const;
  bool can_end_loop(const Polynomial& polynomial) const;
  bool is_steady(llvm::Value* value);
  bool is_field_of_used_object(llvm::Instruction& load);
  bool always_runs(const llvm::BasicBlock* block);

  std::map<const llvm::Loop*, std::optional<Counted>> counted_;
  std::map<std::pair<llvm::Value*, bool>, std::optional<Polynomial>> described_;
  std::map<llvm::Value*, std::optional<Polynomial>> low_bits_;
  llvm::DenseMap<llvm::Value*, bool> invariant_, steady_;
};

}  // namespace ferry::compiler::openmp
