#pragma once

#include "compiler/gpu/tune/quick_operations.hpp"

namespace ferry::compiler {

extern const RoughArithmetic nvptx_rough_arithmetic;

}  // namespace ferry::compiler
