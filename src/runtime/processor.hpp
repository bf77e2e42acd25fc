#pragma once

#include "abi/compiler.hpp"

namespace ferry::runtime {

/// The highest level that this processor runs, less what GLIBC_TUNABLES turns off.
abi::InstructionSet best_instruction_set();

}  // namespace ferry::runtime
