#include "compiler/legalise/legalise.hpp"

#include <llvm/IR/Module.h>

#include "compiler/legalise/builtins.hpp"
#include "compiler/legalise/computed_gotos.hpp"
#include "compiler/legalise/ending_calls.hpp"
#include "compiler/legalise/exceptions.hpp"
#include "compiler/legalise/inline_assembly.hpp"
#include "compiler/legalise/library_state.hpp"
#include "compiler/legalise/long_double.hpp"
#include "compiler/legalise/long_double_type.hpp"
#include "compiler/legalise/mathematics.hpp"
#include "compiler/legalise/mismatched_calls.hpp"
#include "compiler/legalise/narrow_conversions.hpp"
#include "compiler/legalise/raise_early.hpp"
#include "compiler/legalise/variadic_calls.hpp"
#include "compiler/legalise/wide_integers.hpp"
#include "compiler/legalise/x86_intrinsics.hpp"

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
