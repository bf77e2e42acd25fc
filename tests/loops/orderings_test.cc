// What one item writes before an ordered atomic, another sees after it.
#include <atomic>
#include <numeric>

#include "loops/loops.hpp"

namespace ferry::test {
namespace {

using std::size_t;

class Orderings : public LoopTest {};
FERRY_ON_EVERY_DEVICE(Orderings);

TEST_P(Orderings, TheLastOfAGroupToArriveSeesWhatTheOthersWrote) {
  constexpr size_t groups = 2048, members = 32;
  std::vector<int> parts(groups * members), totals(groups);
  std::vector<std::atomic<unsigned>> arrived(groups);
  for (int launch = 1; launch < 4; ++launch) {
    for_each(
        parts.size(),
        [&](size_t i) {
          const size_t group = i % groups;
          int* own = &parts[group * members];
          own[i / groups] += 1;  // which also leaves the others' old values in this item's cache
          if (++arrived[group] % members == 0) totals[group] = std::accumulate(own, own + members, 0);
        },
        options);
    EXPECT_THAT(totals, testing::Each(launch * members));
  }
}

}  // namespace
}  // namespace ferry::test
