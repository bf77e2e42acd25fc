// Code that writes to the standard error seldom runs, yet it would give its kernel a heap, a log and checks
// on every access. So an item stops there, and only then is the kernel compiled with that code.
#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// Before specialisation, which hides the stream.
void stop_at_complaints(Job& job);

}  // namespace ferry::compiler
