// What the process has mapped, from /proc/thread-self/maps.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "format/device.hpp"

namespace ferry::runtime {

struct Mapping {
  abi::Interval interval;
  bool writable;
  bool anonymous;  // no file is behind it, whose end could make an access fault
  bool is_shared;
  const char* unfit;  // if not null, why a copy cannot stand in for this memory
};

class Mappings {
 public:
  /// Lists the readable ones.
  Mappings();

  std::span<const Mapping> overlapping(abi::Interval interval) const;
  /// Whether all of it is readable, and a copy can stand in for it.
  bool is_fit(abi::Interval interval) const { return end_of_fit(interval) == interval.end; }
  /// Where it stops being so.
  abi::Address end_of_fit(abi::Interval interval) const;
  /// Whether it is fit, and none of it is past the end of a file.
  bool is_readable(abi::Interval interval) const;
  /// The same, and it can be written without a fault.
  bool is_plain(abi::Interval interval) const;

 private:
  std::vector<Mapping> mappings_;
};

/// Listing them takes longer than a small launch, so this does it on first use.
class LazyMappings {
 public:
  const Mappings* operator->() const { return mappings_ ? &*mappings_ : &mappings_.emplace(); }
  void forget() { mappings_.reset(); }

 private:
  mutable std::optional<Mappings> mappings_;
};

}  // namespace ferry::runtime
