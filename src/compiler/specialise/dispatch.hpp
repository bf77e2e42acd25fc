// A function pointer holds a host address, which a GPU cannot call.
#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// Makes each indirect call compare its pointer with the known targets and call the match directly. With no
/// match the item stops, and the host compiles again with that target among the hints. On the CPU the
/// indirect call stays as the last case.
void dispatch_indirect_calls(Job& job);

}  // namespace ferry::compiler
