// errno and the exceptions being handled belong to one item. They live in its frame, so that a kernel that
// uses neither pays nothing.
#pragma once

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// If `item` can read errno, makes libm's calls set it. Run this before they become intrinsics.
void report_mathematical_errors(llvm::Function& item);

/// If the program reads signgam, gives each item its own, and makes lgamma set it. It adds calls of the
/// support library.
void move_gamma_sign(llvm::Function& item);

/// Moves the thread_local variables of std::call_once into that state. It adds calls of the support library.
void move_once_variables(llvm::Module& module);

/// Gives `item` an abi::LibraryState if it needs one.
void provide_library_state(llvm::Function& item);

}  // namespace ferry::compiler
