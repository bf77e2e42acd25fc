#pragma once

#include <string>

#include "runtime/gpu/backend/folding.hpp"

namespace ferry::runtime {

/// The kernel `fold(to, from, count)`, with a thread for each result.
std::string fold_ptx(Number number);

}  // namespace ferry::runtime
