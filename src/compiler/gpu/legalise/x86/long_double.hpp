// long double on a GPU is the host's 80-bit format, computed in software. Double would be faster, but code
// that trusts LDBL_EPSILON and LDBL_MAX, as Boost.Math does, would then overflow or never converge.
#pragma once

#include <string_view>

namespace llvm {
class Module;
}  // namespace llvm

namespace ferry::compiler {

/// The support library's name for each operation starts with this. One that it lacks stays undefined.
inline constexpr std::string_view extended_prefix = "ferry_extended_";

/// Turns each operation on x86_fp80 into a call, and says whether there was any. The functions called have
/// such operations too, so repeat this after linking them. It runs after the optimiser has folded constants.
bool call_extended_operations(llvm::Module& module);

}  // namespace ferry::compiler
