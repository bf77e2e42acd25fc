#include "compiler/gpu/legalise/legalise.hpp"

#include <llvm/IR/Module.h>

#include "compiler/gpu/legalise/builtins.hpp"
#include "compiler/gpu/legalise/computed_gotos.hpp"
#include "compiler/gpu/legalise/ending_calls.hpp"
#include "compiler/gpu/legalise/exceptions.hpp"
#include "compiler/gpu/legalise/library_state.hpp"
#include "compiler/gpu/legalise/mathematics.hpp"
#include "compiler/gpu/legalise/raise_early.hpp"
#include "compiler/gpu/legalise/wide_integers.hpp"
#include "compiler/gpu/legalise/x86/inline_assembly.hpp"
#include "compiler/gpu/legalise/x86/intrinsics.hpp"
#include "compiler/gpu/legalise/x86/long_double.hpp"
#include "compiler/gpu/legalise/x86/long_double_type.hpp"
#include "compiler/gpu/legalise/x86/mismatched_calls.hpp"
#include "compiler/gpu/legalise/x86/narrow_conversions.hpp"
#include "compiler/gpu/legalise/x86/variadic_calls.hpp"

namespace ferry::compiler {

void legalise(llvm::Function& item, const std::function<void()>& link_support) {
  llvm::Module& module = *item.getParent();
  adapt_mismatched_calls(module);
  raise_at_ending_calls(module);
  lower_exceptions(module);
  move_once_variables(module);
  move_gamma_sign(item);
  link_support();

  lower_builtins(module);
  raise_early(module);
  lower_computed_gotos(module);
  lower_inline_assembly(module);
  lower_x86_intrinsics(module);
  lower_variadic_calls(module);
  wrap_narrow_conversions(module);
  report_mathematical_errors(item);
  expose_mathematics(module);
  provide_library_state(item);
  link_support();
}

void legalise_optimised(llvm::Module& module, const std::function<void()>& link_support) {
  while (call_extended_operations(module)) link_support();
  lower_wide_integers(module);
  link_support();
  erase_long_double_type(module);
}

}  // namespace ferry::compiler
