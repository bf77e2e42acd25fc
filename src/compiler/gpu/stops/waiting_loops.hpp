// Finds the loops that end only when another thread writes something: waits and spin locks. That thread may
// be the host's, which a GPU cannot see, so each gets a time limit, and each spin lock is logged
// (format/waiting.hpp).
#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

void watch_waiting_loops(Job& job);

}  // namespace ferry::compiler
