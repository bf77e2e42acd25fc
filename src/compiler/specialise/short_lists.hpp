// A loop over a short list of objects, such as a scene's shapes, hides their types from the specialiser,
// since each iteration has another. Unrolled, it names each object by an address that is the same in every
// item.
#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

/// Takes one step towards unrolling such a loop of the item: it makes the list's length a condition of the
/// kernel or, if that is a constant already, unrolls. False if there is nothing to do.
bool unroll_short_list(Job& job);

}  // namespace ferry::compiler
