// Checked loads of one object's fields share one test, that the object is aligned and lies in a window. Only
// if that fails is each field looked up in the page table. Loads that follow each other also share the
// branch, so that they can all be under way at once.
#pragma once

#include "compiler/gpu/mirror/access_plans.hpp"

namespace ferry::compiler {

/// Whether `check_fields` takes care of it.
bool is_field_load(const AccessPlan& planned);

/// Adds the checks, and leaves the pointers as they are. `slow_path` is how the look-ups are called.
void check_fields(Job& job, llvm::ArrayRef<AccessPlan> plans, llvm::Attribute::AttrKind slow_path);

}  // namespace ferry::compiler
