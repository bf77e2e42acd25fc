// A kernel that cannot stop needs no report and no way back, which makes its launch much cheaper. Many stops
// depend on an argument word alone, as when a std::function is empty or a width is zero. The host can test
// that once, as a guard.
#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// If `value` is a word, or a product of words, that differs from `number` in its low bits now, makes that a
/// condition of the kernel.
bool guard_unequal(Job& job, llvm::Value& value, std::uint64_t number, unsigned low_bits = 64);

/// If `value` is a 64-bit word that fits 32 bits now, makes that a condition of the kernel.
bool guard_narrow(Job& job, llvm::Value& value);

/// Removes the item's branches to a stop that such a guard rules out.
void remove_needless_stops(Job& job);

}  // namespace ferry::compiler
