// The host's processor.
#pragma once

#include <memory>

#include "compiler/item/target.hpp"
#include "format/kernel.hpp"

namespace ferry::compiler {

std::unique_ptr<Target> make_cpu_target(abi::InstructionSet instructions);

}  // namespace ferry::compiler
