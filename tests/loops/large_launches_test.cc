// What only a large launch does on a GPU: several items in a thread, and batches whose copies overlap.
#include <sys/mman.h>

#include <algorithm>
#include <numeric>
#include <thread>

#include "loops/loops.hpp"

namespace ferry::test {
namespace {

using std::size_t;

class LargeLaunches : public LoopTest {
 protected:
  static constexpr size_t count = 5'000'003;

  void SetUp() override {
    LoopTest::SetUp();
    std::iota(values.begin(), values.end(), 0);
  }

  template <class Expected>
  static void expect_each(const std::vector<long>& found, const Expected& expected) {
    for (size_t i = 0; i < found.size(); ++i) ASSERT_EQ(found[i], expected(static_cast<long>(i))) << i;
  }

  std::vector<long> values = std::vector<long>(count);
};
FERRY_ON_GPUS(LargeLaunches);

TEST_P(LargeLaunches, EachLightItemRunsOnce) {
  for (const size_t items : {size_t{1}, size_t{4097}, size_t{300'001}, count}) {
    std::vector<unsigned char> visits(items + 1);
    ferry::for_each(items, [&](size_t i) { ++visits[i]; }, options);
    EXPECT_EQ(std::ranges::count(visits, 1), items);
    EXPECT_EQ(visits.back(), 0);
  }
}

TEST_P(LargeLaunches, TheFirstLightItemToFailIsNamed) {
  values[3'000'000] = values[1'234'567] = values[4'999'999] = -1;
  EXPECT_THAT(
      error_of([&] { ferry::for_each(count, [&](size_t i) { values[i] = 5 / (values[i] + 1); }, options); }),
      testing::HasSubstr("item 1234567 divides"));
  EXPECT_EQ(values[7], 7);
}

TEST_P(LargeLaunches, AnUpdateInPlaceMovesEachByteOnceEachWay) {
  const std::vector<long> table{5, 6, 7, 8};
  const FreshPages<long> fresh(values);
  ferry::for_each(count, [&](size_t i) { fresh[i] = 2 * fresh[i] + table[i % 4]; }, options);
  std::ranges::copy(fresh, values.begin());
  EXPECT_EQ(last_report().bytes_to_device, 8 * (count + table.size()));
  EXPECT_EQ(last_report().bytes_from_device, 8 * count);
  expect_each(values, [](long i) { return 2 * i + 5 + i % 4; });
}

TEST_P(LargeLaunches, NeighboursAreReadAcrossBatchesInEitherDirection) {
  std::vector<long> sums(count - 2);
  ferry::for_each(sums.size(), [&](size_t i) { sums[count - 3 - i] = values[i] + values[i + 2]; }, options);
  expect_each(sums, [](long i) { return 2 * (long{count} - 3 - i) + 2; });
}

TEST_P(LargeLaunches, ARangeThatIsNotReadDoesNotReplaceResults) {
  std::vector<long> both(2 * count, -1);
  long* const results = both.data() + 1000;
  // The second range lies over the results of earlier items, but only the first item reads from it.
  ferry::for_each(count, [&](size_t i) { results[i] = values[i] == 0 ? both[i] : values[i]; }, options);
  expect_each(both, [](long i) { return i > 1000 && i < 1000 + long{count} ? i - 1000 : -1; });
}

TEST_P(LargeLaunches, AMapHasItsColumnsSplit) {
  const long factor = 3;
  expect_each(ferry::map([&](long x) { return factor * x; }, values, options), [](long i) { return 3 * i; });
}

TEST_P(LargeLaunches, ABadAddressInTheLastBatchChangesNothing) {
  auto* inputs = static_cast<long*>(mmap(nullptr, 8 * count, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(inputs + 4'999'680, 1, PROT_NONE), 0);
  EXPECT_THAT(error_of([&] { ferry::for_each(count, [&](size_t i) { values[i] = inputs[i]; }, options); }),
              testing::HasSubstr("invalid address"));
  expect_each(values, [](long i) { return i; });
  munmap(inputs, 8 * count);
}

TEST_P(LargeLaunches, QueuedLaunchesEndBeforeAnyoneLooks) {
  Array<long> now(values);
  for (int step = 0; step < 10; ++step) {
    Array<long> next(count);  // the one that it replaces is freed while a kernel may be reading it
    ferry::for_each(count, [&](size_t i) { next[i] = now[count - 1 - i] + 1; }, options);
    now = std::move(next);
  }
  std::thread([&] { values = now.to_vector(); }).join();
  expect_each(values, [](long i) { return i + 10; });
  EXPECT_GT(last_report().kernel_seconds, 0);
  EXPECT_GE(last_report().total_seconds, last_report().kernel_seconds);
}

}  // namespace
}  // namespace ferry::test
