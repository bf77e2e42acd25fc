// Turns the function for one item into the CPU's loop over a range, one item to a SIMD lane.
#pragma once

#include <optional>
#include <string>

#include "compiler/ir/pass_log.hpp"

namespace llvm {
class Function;
class TargetMachine;
}  // namespace llvm

namespace ferry::compiler {

struct KernelLoop {
  llvm::Function* function = nullptr;  // void(i64 begin, i64 end, ptr arguments), with external linkage
  unsigned lanes = 1;
  std::string note;  // why the loop stayed scalar, or what runs lane by lane, with file and line
  bool rounds_as_native = false;
};

/// `item` is `void(i64 index, ptr arguments)`. `arguments` is the same for every item, 8-byte aligned,
/// dereferenceable, and never written. Items are independent unless they synchronise. On entry the module has
/// been simplified (inlining and scalar clean-up, but no unrolling or vectorising); on return it is ready for
/// code generation. `lanes` overrides the cost model: it is 1, or a power of two from 4 to 64.
KernelLoop build_kernel_loop(llvm::Function& item, llvm::TargetMachine& machine, PassLog& log,
                             std::optional<unsigned> lanes = std::nullopt);

}  // namespace ferry::compiler
