#include <cstddef>

#include "ferry/error.hpp"

/// Inside an item, a nested loop runs in order.
extern "C" [[gnu::always_inline]] int ferry_for_each(std::size_t count, void (*body)(std::size_t, void*),
                                                     void* context) {
  if (count > std::size_t{1} << 56) return static_cast<int>(ferry::Cause::usage);
  for (std::size_t index = 0; index < count; ++index) body(index, context);
  return 0;
}
