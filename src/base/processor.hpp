// What this processor can do. Nothing else in the runtime asks it.
#pragma once

#include <string>

#include "format/kernel.hpp"

namespace ferry::runtime {

/// The highest level that this processor runs, less what GLIBC_TUNABLES turns off.
abi::InstructionSet best_instruction_set();

/// The model and the instruction sets, which the nodes that share a cache need not have in common.
std::string processor_identity();

}  // namespace ferry::runtime
