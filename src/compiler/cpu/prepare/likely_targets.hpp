// Lanes cannot share a call through a pointer, so a loop over objects of mixed types would stay scalar.
#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler::cpu {

/// Makes each indirect call compare its pointer with the targets that a sample of the data shows, and those
/// of the hints, and call a match directly. The indirect call stays as a rare path. It tells the runtime its
/// target, for the next compilation's hints.
void call_likely_targets(Job& job);

}  // namespace ferry::compiler::cpu
