// On x86 an ordered atomic update costs no more than a relaxed one, so programs seldom say `relaxed`. On a
// GPU it takes fences, which also empty the cache that other threads are using.
#pragma once

namespace llvm {
class Instruction;
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// Whether it is part of the end of a std::shared_ptr.
bool lowers_reference_count(const llvm::Instruction& atomic);

/// Relaxes the atomics whose order no item can observe.
void relax_orderings(llvm::Module& module);

}  // namespace ferry::compiler
