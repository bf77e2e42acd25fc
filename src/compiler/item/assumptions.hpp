// What is true of any kernel, and of no other code.
#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// Tells the module that it is inside an item, that its ferry::Arrays are where it runs and, unless it
/// watches for them, that libm has no side effects. It runs again after each import.
void assume_kernel(Job& job);

}  // namespace ferry::compiler
