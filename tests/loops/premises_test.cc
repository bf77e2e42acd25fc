// Index arrays that are checked once, loads that move above stores, and all the ways in which either can
// fail.
#include <atomic>
#include <cmath>
#include <numeric>

#include "loops/loops.hpp"

namespace ferry::test {
namespace {

using std::size_t;
using testing::HasSubstr;

constexpr size_t count = 40'000;

std::vector<int> numbers(int factor, int limit) {
  std::vector<int> made(count);
  for (size_t i = 0; i < count; ++i) made[i] = static_cast<int>(i * factor % limit);
  return made;
}

class Premises : public LoopTest {
 protected:
  void SetUp() override {
    setenv("FERRY_CACHE", "off", 1);  // a cached kernel would have learnt from an earlier run
    LoopTest::SetUp();
    if (!IsSkipped()) for_each(1, [](size_t) {}, options);  // from here on, large blocks can stay
  }

  /// Enough launches for the blocks to be copied, placed, scanned there, and known.
  void expect_gathered(const std::vector<int>& from, const std::vector<int>& index) {
    std::vector<int> to(count);
    for (int launch = 0; launch < 4; ++launch) {
      gather(to, from, index);
      for (size_t i = 0; i < count; ++i) ASSERT_EQ(to[i], from[index[i]]) << i << " in launch " << launch;
    }
  }
  void gather(std::vector<int>& to, const std::vector<int>& from, const std::vector<int>& index) {
    for_each(count, [&](size_t i) { to[i] = from[index[i]]; }, options);
  }
  static bool was_checked() { return last_report().note.find("checked") != std::string::npos; }
};
FERRY_ON_GPUS(Premises);

TEST_P(Premises, ARowMayBeGivenByItsStartAndItsLength) {
  std::vector<int> starts{0};
  for (size_t row = 0; row < count / 2; ++row) starts.push_back(starts.back() + static_cast<int>(row % 5));
  const std::vector<int> columns = numbers(7, 1000);
  const std::vector<int> values = numbers(3, 50);
  expect_serial_results(count / 2, [&](size_t row) {
    const int* own = &columns[starts[row]];
    const int length = starts[row + 1] - starts[row];
    int total = 0;
    for (int k = 0; k < length; ++k) total += values[own[k]];
    return total;
  });
  EXPECT_EQ(report.note, "");
}

TEST_P(Premises, ABisectionStaysBetweenItsFirstEnds) {
  std::vector<int> sorted(count);
  for (size_t i = 0; i < count; ++i) sorted[i] = static_cast<int>(3 * i);
  const auto expect_unchecked = [&](auto last) {
    expect_serial_results(count, [&sorted, last](size_t i) {
      decltype(last) low = 0;
      auto high = last;
      while (high - low > 1) {
        const auto middle = (low + high) / 2;
        (sorted[middle] > static_cast<int>(2 * i) ? high : low) = middle;
      }
      return sorted[low] + 7 * sorted[high];
    });
    EXPECT_EQ(report.note, "");
  };
  expect_unchecked(count - 1);
  expect_unchecked(static_cast<long>(count - 1));
}

TEST_P(Premises, ACallThatComplainsCostsNoChecksUntilItIsReached) {
  const std::vector<int> index = numbers(7, 1000);
  std::vector<int> from = numbers(3, 50);
  std::vector<int> to(count);
  const auto add = [&](size_t i) {
    if (from[index[i]] < 0 && i == 1) std::fprintf(stderr, "%d at %zu\n", from[index[i]], i);
    to[i] += from[index[i]];
  };
  for_each(count, add, options);
  EXPECT_FALSE(was_checked());
  from[7] = -100;
  testing::internal::CaptureStderr();
  for_each(count, add, options);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "-100 at 1\n");
  EXPECT_EQ(to[1], 21 - 100);
  EXPECT_EQ(to[2], 2 * 42);
}

TEST_P(Premises, AnIndexArrayMayBeChangedByTheHostOrByALoop) {
  std::vector<int> from(8 * count);
  std::iota(from.begin(), from.end(), 5);
  std::vector<int> index = numbers(7, 1000);
  expect_gathered(from, index);
  EXPECT_FALSE(was_checked());
  EXPECT_EQ(last_report().rounds, 1);

  index[count / 2] = 3 * count;
  expect_gathered(from, index);
  std::vector<int> to(count);
  for_each(count, [&](size_t i) { index[i] = static_cast<int>(8 * i); }, options);
  gather(to, from, index);
  EXPECT_FALSE(was_checked());
  EXPECT_EQ(to.back(), from[8 * (count - 1)]);
}

TEST_P(Premises, ALaunchThatIsRepeatedSeesEachChangeOfItsData) {
  std::vector<int> from(8 * count), to(count), other(count);
  std::iota(from.begin(), from.end(), 0);
  std::vector<int> index = numbers(1, 100);
  int added = 0;
  const auto add = [&] {
    for (int launch = 0; launch < 5; ++launch)
      for_each(count, [&](size_t i) { to[i] += from[index[i]] + added; }, options);
  };
  add();
  added = 1;
  add();
  EXPECT_EQ(to[7], 10 * 7 + 5);
  to.swap(other);
  from[7] = 0;
  add();
  EXPECT_EQ(to[7], 5);
  for (int launch = 1; launch <= 4; ++launch) {
    for_each(count, [&](size_t i) { index[i] = static_cast<int>(i) * launch * 2; }, options);
    add();
  }
  EXPECT_EQ(to.back(), 5 * ((count - 1) % 100 + 1) + 5 * (20 * (count - 1) + 4));
  EXPECT_EQ(other[7], 10 * 7 + 5);
}

TEST_P(Premises, AWrongIndexIsAnErrorThatLosesNothingAndLeavesNoTrace) {
  const std::vector<int> from = numbers(3, 77);
  std::vector<std::int64_t> index(count);
  for (size_t i = 0; i < count; ++i) index[i] = i * 7 % count;
  std::vector<int> to(count);
  const auto scatter = [&](int added) {
    for_each(count, [&](size_t i) { to[index[i]] = from[i] + added; }, options);
  };
  for (int launch = 0; launch < 4; ++launch) scatter(0);
  const std::vector<int> before = to;
  const std::int64_t right = index[1234];
  for_each(count, [&](size_t i) { index[i] = i == 1234 ? std::int64_t{1} << 50 : index[i]; }, options);
  EXPECT_THAT(error_of([&] { scatter(1); }), HasSubstr("item 1234 uses the invalid address"));
  EXPECT_EQ(to, before);

  index[1234] = right;
  scatter(2);
  EXPECT_FALSE(was_checked());
  EXPECT_EQ(to[right], from[1234] + 2);
}

TEST_P(Premises, ASparseMatrixMayHaveEmptyRowsAtEitherEnd) {
  std::vector<int> starts(count + 1);
  for (size_t row = 3; row < count; ++row) starts[row + 1] = starts[row] + (row + 3 < count ? row % 4 : 0);
  std::vector<std::uint16_t> columns(starts.back());
  for (size_t k = 0; k < columns.size(); ++k) columns[k] = k * 31 % count;
  const std::vector<int> x = numbers(5, 101);
  std::vector<int> y(count);
  const auto product = [&](size_t row) {
    int total = 0;
    for (int k = starts[row]; k < starts[row + 1]; ++k) total += k % 3 * x[columns[k]];
    return total;
  };
  for (int launch = 0; launch < 4; ++launch) {
    for_each(count, [&](size_t row) { y[row] = product(row); }, options);
    EXPECT_FALSE(was_checked());
    for (size_t row = 0; row < count; ++row) ASSERT_EQ(y[row], product(row)) << row;
  }
}

TEST_P(Premises, TheEndOfARowMayBeLoadedInEachTurn) {
  std::vector<int> starts(count + 1);
  for (size_t row = 0; row < count; ++row) starts[row + 1] = starts[row] + (row + 3 < count ? row % 4 : 0);
  std::vector<int> places(starts.back());
  std::iota(places.rbegin(), places.rend(), 0);
  std::vector<int> owners(places.size());
  for_each(
      count,
      [&](size_t row) {
        for (int k = starts[row]; k < starts[row + 1]; ++k) owners[places[k]] = static_cast<int>(row);
      },
      options);
  EXPECT_FALSE(was_checked());
  EXPECT_EQ(owners.front(), count - 5);
  EXPECT_EQ(owners.back(), 1);
}

TEST_P(Premises, AnIndexMayBeAFieldOrAMarkThatNoItemFollows) {
  struct Edge {
    double weight;
    int to;
  };
  std::vector<Edge> edges(count);
  for (size_t i = 0; i < count; ++i) edges[i] = {1e300, static_cast<int>(i * 13 % count)};
  const std::vector<int> from = numbers(3, 77);
  std::vector<int> to(count);
  const auto follow = [&](size_t i) { return edges[i].to == INT32_MIN ? -1 : from[edges[i].to]; };
  for (const bool has_mark : {false, false, false, true, true}) {
    if (has_mark) edges[9].to = INT32_MIN;
    for_each(count, [&](size_t i) { to[i] = follow(i); }, options);
    EXPECT_EQ(was_checked(), has_mark);
    for (size_t i = 0; i < count; ++i) ASSERT_EQ(to[i], follow(i)) << i;
  }
}

TEST_P(Premises, TestsAndClampsBoundAnIndexThatIsComputed) {
  const std::vector<int> table = numbers(3, 77);
  std::vector<double> places(count);
  for (size_t i = 0; i < count; ++i) places[i] = 1e5 * std::sin(i);
  for (int size : {1, 900, 40'000}) {
    const auto clamped = [&](int at) { return at < 0 ? 0 : at < size ? at : size - 1; };
    expect_serial_results(count, [&](size_t i) {
      const int at = static_cast<int>(places[i]);
      int total = at >= 0 && at < size ? table[at] : -1;
      for (int k = clamped(at - 2); k <= clamped(at + 2); ++k) total += table[k];
      return total;
    });
    EXPECT_FALSE(was_checked()) << size;
  }
}

TEST_P(Premises, ARowThatEndsAtAWrongPlaceIsAnError) {
  const std::vector<int> values(100, 1);
  std::vector<size_t> starts{0, values.size()};
  const auto add_up = [&](size_t row) {
    int total = 0;
    for (size_t k = starts[row]; k < starts[row + 1]; ++k) total += values[k];
    return total;
  };
  expect_serial_results(1, add_up);
  starts = {size_t{1} << 44, ~size_t{0}};
  EXPECT_THAT(error_of([&] { expect_serial_results(1, add_up); }), HasSubstr("invalid address"));
}

TEST_P(Premises, AnItemMayWriteTheIndexThatItThenFollows) {
  std::vector<int> from(64 * count);
  std::iota(from.begin(), from.end(), 0);
  std::vector<int> index(count), other(count), to(count);
  for (int* written : {other.data(), other.data(), other.data(), index.data()}) {
    for_each(
        count,
        [&](size_t i) {
          written[i] = static_cast<int>(64 * i);
          to[i] = from[index[i]];
        },
        options);
    EXPECT_EQ(to.back(), written == index.data() ? 64 * (count - 1) : 0);
  }
}

TEST_P(Premises, ALoadStaysBehindAStoreOnceTheirArraysAreTheSame) {
  std::vector<int> first(count), second(count, 5), seen(count);
  for (const int* read : {second.data(), second.data(), first.data(), second.data()}) {
    for_each(
        count,
        [&](size_t i) {
          const int before = read[i];
          first[i] += 7;
          seen[i] = read[i] - before;
        },
        options);
    EXPECT_THAT(seen, testing::Each(read == first.data() ? 7 : 0));
  }
}

TEST_P(Premises, AtomicUpdatesThroughAnIndexNeedNoCheck) {
  for (const int bins : {100, 20'000}) {
    const std::vector<int> index = numbers(1, bins);
    std::vector<int> counts(bins);
    for (size_t launch = 1; launch < 4; ++launch) {
      for_each(count, [&](size_t i) { ++std::atomic_ref(counts[index[i]]); }, options);
      EXPECT_FALSE(was_checked());
      EXPECT_THAT(counts, testing::Each(launch * count / bins));
    }
  }
}

}  // namespace
}  // namespace ferry::test
