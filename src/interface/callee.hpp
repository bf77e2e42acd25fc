// A CPU kernel may call, through a pointer, a function that it was not compiled with. The host's code for
// that function uses libm, whose last digits differ from a kernel's. So the kernel asks the runtime for a
// *callee*: the same function, compiled by itself with a kernel's arithmetic.
#pragma once

#include "interface/compiler.hpp"

namespace ferry::abi {

/// The runtime's function from a host address to the code to call.
inline constexpr const char* find_callee_name = "ferry_find_callee";
/// Names a module that holds a callee. No launch prepares its arrays for it.
inline constexpr const char* callee_mark = "ferry.callee";

/// The result exports the function as `kernel_name`. It has no code if the host's own gives the same bits.
inline KernelRequest request_for_callee(const SymbolId& function) {
  KernelRequest request;
  request.body = function;
  request.items = 0;  // a loop has at least one
  return request;
}

inline bool is_for_callee(const KernelRequest& request) { return request.items == 0; }

}  // namespace ferry::abi
