// Clang gives a region the address of each variable that it shares. Any store of an int or a char may then
// seem to change a width or a pointer, so that inner loops get no vectors. GCC passes such variables by
// value.
#pragma once

namespace llvm {
class Function;
}

namespace ferry::compiler::openmp {

/// Reads at the region's start each local variable that nothing can change while it runs. Returns whether
/// there was one.
bool read_shared_values_first(llvm::Function& region);

}  // namespace ferry::compiler::openmp
