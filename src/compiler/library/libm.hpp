// The one table of what the compiler knows about the functions of libm.
#pragma once

#include <optional>
#include <string>

#include <llvm/ADT/StringRef.h>
#include <llvm/IR/Intrinsics.h>

namespace llvm {
class CallInst;
}

namespace ferry::compiler {

struct MathFunction {
  enum Trait {
    only_sets_errno = 1 << 0,  // or signgam; it has no other side effect
    unknown_to_llvm = 1 << 1,  // so ferry tells the optimiser that it is pure
    slow = 1 << 2,             // worth a branch that avoids it
    gpu_instruction = 1 << 3,  // a GPU does its intrinsic exactly
    gpu_library = 1 << 4,      // the GPU's mathematical library has it
    gpu_support = 1 << 5,      // support/library has it, but leaves errno to the compiler
    never_fails = 1 << 6,      // it leaves errno alone, whatever its result
    may_underflow = 1 << 7,    // a zero result from a non-zero first argument is an error
  };

  /// The arguments for which libmvec is quick, as doubles and as floats.
  struct Domain {
    double low = -1e15;
    double high = 1e15;
  };

  std::string_view name;  // of the double version; "f" and "l" are appended for the others
  unsigned traits;
  llvm::StringRef prototype;  // the result, then the parameters: r is real and i is int
  llvm::Intrinsic::ID equivalent = llvm::Intrinsic::not_intrinsic;
  std::optional<Domain> in_libmvec;

  bool has(unsigned any_trait) const { return (traits & any_trait) != 0; }
  unsigned arity() const { return prototype.size() - 1; }
};

/// By the name of any of its versions, or by its intrinsic. Null if the table lacks it.
const MathFunction* find_math_function(llvm::StringRef name);
const MathFunction* find_math_function(llvm::Intrinsic::ID equivalent);
bool has_math_trait(llvm::StringRef name, unsigned any_trait);

/// The function of a call, pinned or not, whose arguments and result are all doubles or all floats.
const MathFunction* called_on_reals(const llvm::CallInst& call);

/// Whether glibc's vector library, libmvec, serves the call.
bool has_vector_math(const llvm::CallInst& call);

/// For such a call, a name such as "sinf", also if it is an intrinsic.
std::string libm_name(const llvm::CallInst& call);

}  // namespace ferry::compiler
