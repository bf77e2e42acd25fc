// An item writes, through a pointer that the compiler cannot follow, what it then reads at a fixed address.
#include <gmock/gmock.h>

#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "common/devices.hpp"
#include "ferry/ferry.hpp"

namespace ferry::test {
namespace {

class StaleValues : public OnDevice {
 protected:
  /// Calls body(alias, cell), where both name one variable. Returns the variable's last value.
  template <class Value, class Body>
  Value run(Value first, Body body) {
    Value cell = first;
    std::vector<Value*> aliases{&cell};
    // The first launch of a short loop may be native, so there are enough items for a kernel.
    for_each(
        100'000,
        [&](std::size_t item) {
          if (item < aliases.size()) body(*aliases[item], cell);
        },
        options);
    return cell;
  }
};

TEST_P(StaleValues, AnAbortIsDecidedOnWhatWasWritten) {
  EXPECT_EQ(run(0L,
                [](long& alias, const long& cell) {
                  alias = 8;
                  if (cell != 8) std::abort();
                  alias = 12;
                  if (cell != 12) std::abort();
                }),
            12);
}

TEST_P(StaleValues, AThrowIsDecidedOnWhatWasWritten) {
  EXPECT_EQ(run(0L,
                [](long& alias, const long& cell) {
                  for (long step = 1; step <= 2; ++step) {
                    alias = step;
                    if (cell != step) throw std::logic_error("stale");
                  }
                }),
            2);
}

TEST_P(StaleValues, AWriteThatIsUndoneIsSeenMeanwhile) {
  long seen = 0;
  EXPECT_EQ(run(3L,
                [&seen](long& alias, const long& cell) {
                  const long saved = alias;
                  alias = 7;
                  const long read = cell;
                  alias = saved;
                  seen = read;
                }),
            3);
  EXPECT_EQ(seen, 7);
}

TEST_P(StaleValues, ALoopEndsWhenItsWritesSaySo) {
  EXPECT_EQ(run(100L,
                [](long& alias, const long& cell) {
                  while (cell > 5) alias -= 10;
                }),
            0);
}

TEST_P(StaleValues, ADivisorIsWhatWasWritten) {
  EXPECT_EQ(run(0L,
                [](long& alias, const long& cell) {
                  alias = 4;
                  alias = 100 / cell;
                }),
            25);
}

TEST_P(StaleValues, APointerIsWhatWasWritten) {
  long target = 41;
  long seen = 0;
  run<long*>(nullptr, [&](long*& alias, long* const& cell) {
    alias = &target;
    const long read = *cell;
    alias = nullptr;
    seen = read;
  });
  EXPECT_EQ(seen, 41);
}

TEST_P(StaleValues, ALoopStopsShortOfABoundThatItLowers) {
  const std::vector<int> row{4, 5, 6, -1};
  const std::vector<const int*> rows{row.data()};
  EXPECT_EQ(run(1L << 40,
                [&](long& alias, const long& cell) {
                  const int* values = rows[alias & 1];
                  for (long k = 0; k < cell; ++k) {
                    if (values[k] < 0) alias = k;
                  }
                }),
            3);
}

struct Pair {
  long first, second;
};

TEST_P(StaleValues, AFieldIsReadAfterTheWholeIsCopied) {
  const Pair last = run(Pair{}, [](Pair& alias, const Pair& cell) {
    alias = Pair{1, 2};
    if (cell.second != 2) std::abort();
    std::memset(&alias, 0, sizeof alias);
    if (cell.second != 0) std::abort();
    alias.first = 9;
  });
  EXPECT_EQ(last.first, 9);
}

FERRY_ON_EVERY_DEVICE(StaleValues);

}  // namespace
}  // namespace ferry::test
