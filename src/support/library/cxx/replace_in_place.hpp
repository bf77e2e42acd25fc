#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

namespace ferry::library {

/// Replaces `removed` characters at `place`, which `tail` more follow, by `added` from the same string.
inline void replace_in_place(char* place, std::size_t removed, const char* source, std::size_t added,
                             std::size_t tail) {
  if (added <= removed) std::memmove(place, source, added);
  std::memmove(place + added, place + removed, tail);
  if (added <= removed) return;
  // The part of the source that was in the tail has moved with it.
  const std::size_t unmoved = std::clamp<std::ptrdiff_t>(place + removed - source, 0, added);
  std::memmove(place, source, unmoved);
  std::memmove(place + unmoved, source + unmoved + (added - removed), added - unmoved);
}

}  // namespace ferry::library
