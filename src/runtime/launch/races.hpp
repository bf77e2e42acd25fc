// Rehearses a loop on the emulated device, to find items that share memory without synchronising.
#pragma once

#include <string>
#include <vector>

#include "ferry/loop.hpp"
#include "format/hash.hpp"

namespace ferry::runtime {

struct Race {
  struct Access {
    std::size_t item;
    std::string line;  // FILE:LINE, if it is known
    bool writes;
  };

  abi::Address address;
  Access earlier;
  Access later;
};

struct RaceCheck {
  std::vector<Race> races;
  std::string obstacle;  // why not every item was checked, if so
};

inline constexpr const char* race_remedy = "Give each item its own memory, or use an atomic or a mutex.";

/// Leaves the host's memory as it was, and prints nothing. A failure of the loop is an obstacle.
RaceCheck find_races(const detail::Loop& loop);

/// "a.c:3: item 0 writes" or the like.
std::string describe(const Race::Access& access);

/// For FERRY_RACES. Throws an Error that lists the loop's races, should it have any.
void refuse_if_racing(const detail::Loop& loop);

}  // namespace ferry::runtime
