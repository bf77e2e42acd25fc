// Recognises calls of library functions by their names.
#pragma once

#include <string>
#include <vector>

#include <llvm/ADT/StringRef.h>

namespace llvm {
class CallBase;
class CallInst;
class Function;
class Value;
}  // namespace llvm

namespace ferry::compiler {

/// The runtime's function that hears of a call which went to none of its likely targets.
inline constexpr llvm::StringLiteral missed_target_name = "ferry_note_missed_target";

/// The symbol that `value` calls, if it is a call of a declared function. Otherwise empty.
llvm::StringRef library_callee(const llvm::Value& value);

/// The callee as a user would name it.
std::string describe_callee(const llvm::CallBase& call);

/// A mathematical function whose only effect is on errno or signgam.
bool is_arithmetic(const llvm::CallBase& call);

/// The direct calls of a function that cannot throw. Those that were invokes become plain calls.
std::vector<llvm::CallInst*> make_plain_calls(llvm::Function& function);

bool is_allocation(const llvm::Value& value);
bool is_deallocation(const llvm::Value& value);
bool is_static_guard(const llvm::Value& value);
bool is_errno_address(const llvm::Value& value);

/// Output to a stream, or a function marked cold.
bool is_report(const llvm::CallBase& call);

/// An intrinsic that only informs the optimiser, and can be dropped.
bool is_hint(const llvm::Value& value);

}  // namespace ferry::compiler
