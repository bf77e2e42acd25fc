// The least and greatest of the integers in an array, wherever that is current.
#pragma once

#include <cstdint>
#include <optional>

#include "base/intervals.hpp"

namespace ferry::runtime {

/// The first begins the bytes, and the last ends them. Each is aligned to its size.
struct Integers {
  Interval bytes;
  std::uint64_t period;
  std::uint32_t size;
  bool is_signed;  // those of 8 bytes always are

  auto operator<=>(const Integers&) const = default;
  std::uint64_t count() const { return is_empty(bytes) ? 0 : (size_of(bytes) - size) / period + 1; }
  /// Those on the pages.
  Integers on(Interval pages) const;
};

struct Extremes {
  std::int64_t least = INT64_MAX;
  std::int64_t greatest = INT64_MIN;

  void add(Extremes other) {
    least = std::min(least, other.least);
    greatest = std::max(greatest, other.greatest);
  }
};

/// The memory must be readable.
Extremes scan(const Integers& integers);
/// Nothing if it is not.
std::optional<Extremes> scan_host(const Integers& integers);
/// The same, but a resident block is scanned where it is, and only once until it is next written.
std::optional<Extremes> find_extremes(const Integers& integers);

}  // namespace ferry::runtime
