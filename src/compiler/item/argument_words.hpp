// Values that are known before a launch: the kernel's argument words, and sums of them.
//
// Until `lower_words`, a word is a call of a function of its own. As loads, the optimiser could merge words
// with loads of host memory.
#pragma once

#include <optional>

#include "compiler/item/job.hpp"

namespace llvm {
class BinaryOperator;
class IRBuilderBase;
}  // namespace llvm

namespace ferry::compiler {

/// expression + per_item * index.
struct Linear {
  abi::Expression expression;
  std::uint64_t per_item = 0;
};

llvm::Value* read_word(llvm::IRBuilderBase& builder, std::uint32_t word, llvm::Type* type);
std::optional<std::uint32_t> as_word(const llvm::Value& value);
std::uint32_t first_step_word(const Job& job);
/// The optimiser writes x / y * y as x - x % y, whose parts have wider bounds than it has. Gives the
/// remainder.
llvm::BinaryOperator* as_rounding_down(llvm::Value& value);

/// Accounts for `factor` times a term that is not linear. Returns what remains of it, which may be null, or
/// nothing if it cannot.
using TakeTerm = llvm::function_ref<std::optional<llvm::Value*>(llvm::Value& term, std::uint64_t factor)>;

/// A pointer or 64-bit integer as a sum, if it is one.
std::optional<Linear> decompose(const Job& job, llvm::Value& value, TakeTerm take_other = {});
/// The same, for a value that is the same in every item.
std::optional<abi::Expression> decompose_uniform(const Job& job, llvm::Value& value);
std::uint64_t evaluate(const Job& job, const abi::Expression& expression);
/// Code in the item for its value, as a 64-bit integer.
llvm::Value* write_expression(const Job& job, llvm::IRBuilderBase& builder,
                              const abi::Expression& expression);
/// Adds it to the recipe, once.
void add_guard(Job& job, const abi::Guard& guard);

/// Makes each word a load from the item's second argument, and cancels the steps that nothing needs.
void lower_words(Job& job);

}  // namespace ferry::compiler
