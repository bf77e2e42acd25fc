// The kernel's entry point, `void(i64 begin, i64 end, ptr arguments)`.
#pragma once

#include <optional>

#include "compiler/cpu/prepare/vector_unit.hpp"
#include "compiler/cpu/regroup.hpp"

namespace ferry::compiler::cpu {

llvm::Function& build_scalar_loop(llvm::Function& item, bool may_vectorise);

/// An array that item `i` writes element `i` of.
struct Output {
  std::uint64_t argument_offset;  // where its address is
  std::uint64_t element_bytes;
};

/// The first, if the item is light enough to be held back by stores that straddle cache lines.
std::optional<Output> find_output(const Plan& plan);

/// Functions that widen gave.
struct GroupForms {
  llvm::Function* general = nullptr;
  llvm::Function* regular = nullptr;  // if there is one, it is tried first on every full group
  llvm::Function* even = nullptr;     // and then this
  std::optional<Regrouping> regrouped;
  std::optional<Output> output;  // a short first group aligns the rest to it
};

/// The forms are inlined. The last group is masked, so that every item gets the same arithmetic.
llvm::Function& build_vector_loop(const GroupForms& forms, unsigned lanes, VectorUnit unit);

}  // namespace ferry::compiler::cpu
