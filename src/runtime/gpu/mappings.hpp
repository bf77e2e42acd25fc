// What the process has mapped, from /proc/self/maps.
#pragma once

#include <span>
#include <vector>

#include "abi/device.hpp"

namespace ferry::runtime {

struct Mapping {
  abi::Interval interval;
  bool writable;
  const char* unfit;  // if not null, why a copy cannot stand in for this memory
};

class Mappings {
 public:
  /// Lists the readable ones.
  Mappings();

  std::span<const Mapping> overlapping(abi::Interval interval) const;

 private:
  std::vector<Mapping> mappings_;
};

}  // namespace ferry::runtime
