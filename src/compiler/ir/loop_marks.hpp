// What the code that makes a loop tells later passes, as properties in its llvm.loop metadata.
#pragma once

namespace ferry::compiler {

/// It walks one item's stripe of a reduction. Stripes are few, so each needs many loads under way.
inline constexpr const char* stripe_mark = "ferry.stripe";

}  // namespace ferry::compiler
