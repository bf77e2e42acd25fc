#pragma once

#include "compiler/item/job.hpp"
#include "compiler/specialise/specialise.hpp"

namespace ferry::compiler {

/// From the specialised item to a loop in machine code. Returns the frozen loads that turn out to be unsafe.
/// If there are any, there is no kernel.
std::vector<abi::Address> compile_for_cpu(Job& job, const std::vector<FrozenLoad>& frozen);

}  // namespace ferry::compiler
