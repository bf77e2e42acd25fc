// Clang's code keeps every variable in memory, and reaches it through calls of small functions. This puts a
// function that has worksharing loops into a form in which a thread's private state can be seen.
#pragma once

#include <llvm/IR/PassManager.h>

namespace llvm {
class AllocaInst;
class CallBase;
}  // namespace llvm

namespace ferry::compiler::openmp {

/// For every function that calls libomp.
void normalise_constructs(llvm::Function& function);

void prepare(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);

/// For a twin: inlines all that it can, and gives each loop one way in and one way back.
void flatten(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);
void simplify(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);

/// Only promotes variables to values.
void promote_variables(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);

/// Whether the variables of that call of reduce have their initial values when that loop starts.
bool is_reduction_of(const llvm::CallBase& reduce, const llvm::CallBase& start);
/// Makes them ordinary private variables, once the function is simplified again.
void leave_to_threads(llvm::CallBase& reduce);
/// Whether a clause of the loop itself names them, and not one of its region.
bool is_loops_own(const llvm::CallBase& reduce);

/// A std::vector or std::string. Calls that are given one are not inlined, so their names can be read.
bool is_container(const llvm::Value& variable);

/// Whether the call changes no memory of the program's, but for `errno`.
bool is_arithmetic(llvm::CallBase& call, llvm::FunctionAnalysisManager& analyses);

/// Calls whose result is the same for a whole team.
bool is_team_query(const llvm::Value& call);

}  // namespace ferry::compiler::openmp
