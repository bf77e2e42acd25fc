#include "base/intervals.hpp"

#include <gmock/gmock.h>

#include <bitset>
#include <random>

namespace ferry::runtime {
namespace {

using Bits = std::bitset<64>;

Bits bits_of(const Intervals& intervals) {
  Bits bits;
  for (const auto [begin, end] : intervals) {
    for (Address at = begin; at < end; ++at) bits.set(at);
  }
  return bits;
}

TEST(Intervals, BehaveAsSetsOfBitsAndStayMerged) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat
  Intervals set;
  Bits expected;
  for (int step = 0; step < 5000; ++step) {
    const Interval some = bytes_at(random() % 50, random() % 14);
    ASSERT_EQ(bits_of(within(set, some)), expected & bits_of({some}));
    ASSERT_EQ(bits_of(without({some}, set)), ~expected & bits_of({some}));
    ASSERT_EQ(!is_empty(interval_at(set, some.begin)), expected[some.begin]);
    const bool adds = random() % 2 == 0;
    adds ? add_to(set, some) : remove_from(set, some);
    expected = adds ? expected | bits_of({some}) : expected & ~bits_of({some});
    Intervals merged = set;
    merge(merged);
    ASSERT_EQ(merged, set);
    ASSERT_EQ(bits_of(set), expected);
  }
}

}  // namespace
}  // namespace ferry::runtime
