// Accesses whose addresses are known before the launch: they need no checks and no extra rounds, and only the
// bytes that matter are copied.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "loops/loops.hpp"

namespace ferry::test {
namespace {

using std::size_t;
using testing::HasSubstr;

class Ranges : public LoopTest {
 protected:
  void SetUp() override {
    LoopTest::SetUp();
    setenv("FERRY_CACHE", "off", 1);
    std::iota(values.begin(), values.end(), 1.0);
  }

  template <class Work>
  void expect_unchecked(size_t count, const Work& work) {
    expect_serial_results(count, work);
    EXPECT_EQ(report.note, "");
    EXPECT_EQ(report.rounds, 1);
    EXPECT_EQ(report.compilations, 1);
  }

  std::vector<double> values = std::vector<double>(60000);
};
FERRY_ON_GPUS(Ranges);

TEST_P(Ranges, AnInnerLoopOverAWholeVector) {
  expect_unchecked(10, [&](size_t i) {
    double sum = 0;
    for (const double value : values) sum += value * static_cast<double>(i);
    return sum;
  });
}

TEST_P(Ranges, RowsAndColumnsOfAMatrix) {
  int side = static_cast<int>(values.size()) / 500;
  expect_unchecked(side * side, [&](int cell) {
    double sum = 0;
    for (int k = 0; k < side; ++k) sum += values[cell / side * side + k] * values[k * side + cell % side];
    return sum;
  });
}

TEST_P(Ranges, ACellFoundByItsRowAndColumnIsOverwrittenWhole) {
  int width = static_cast<int>(values.size()) / 200;
  const FreshPages cells(std::vector<int>(values.size()));
  const auto fill = [&](size_t i) {
    const int row = static_cast<int>(i / width);
    const int column = static_cast<int>(i % width);
    cells[row * width + column] = 1000 * row + column;
  };
  ferry::for_each(cells.size(), fill, options);
  EXPECT_EQ(last_report().bytes_to_device, 0);
  for (int i = 0; i < 60000; ++i) ASSERT_EQ(cells[i], i / 300 * 1000 + i % 300);
}

TEST_P(Ranges, TheStartOfARowIsNotBeforeTheMatrix) {
  constexpr size_t page = 4096;
  auto* block = static_cast<char*>(mmap(nullptr, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(block, page, PROT_NONE), 0);
  const char* matrix = block + page;
  size_t side = values.size() / 2000;
  expect_unchecked(side * side, [&](size_t cell) {
    double sum = 1;
    const char* row = matrix + cell / side * side;
    for (size_t k = 0; k < side; ++k) sum += row[k];
    return sum;
  });
  munmap(block, 2 * page);
}

TEST_P(Ranges, AnIndexFromMemoryMayLeaveWhatWasFetchedByOneByte) {
  constexpr int page = 4096;
  auto* block =
      static_cast<char*>(mmap(nullptr, size_t{3} * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  char* table = block + page;
  ASSERT_EQ(mprotect(table, page, PROT_READ | PROT_WRITE), 0);
  std::iota(table, table + page, 1);
  std::vector<int> order{0, page - 1};
  const auto look_up = [&](size_t i) { return table[order[i]]; };
  expect_serial_results(2, look_up);
  for (const int outside : {-1, page}) {
    order[1] = outside;
    EXPECT_THAT(error_of([&] { expect_serial_results(2, look_up); }),
                HasSubstr("item 1 uses the invalid address"));
  }
  munmap(block, size_t{3} * page);
}

TEST_P(Ranges, RowsOfAnyLengthAreReadAndWrittenInEitherDirection) {
  std::vector<std::vector<long>> rows;
  for (const size_t length : {0, 1, 5, 40'000, 3, 100'001}) rows.emplace_back(length, 2);
  auto expected = rows;
  const auto accumulate = [](std::vector<long>& row) {
    long sum = 0;
    for (long& value : row) value = sum += value;
    for (size_t k = row.size(); k-- > 0;) sum = (3 * sum + row[k]) % 1009;
    return sum;
  };
  std::vector<long> sums(rows.size());
  ferry::for_each(rows.size(), [&](size_t i) { sums[i] = accumulate(rows[i]); }, options);
  for (size_t i = 0; i < rows.size(); ++i) EXPECT_EQ(sums[i], accumulate(expected[i]));
  EXPECT_EQ(rows, expected);
}

TEST_P(Ranges, ALoopMayClaimMoreThanThereIsOnlyIfItDoesNotGoThere) {
  constexpr size_t page = 4096;
  auto* bytes = static_cast<char*>(mmap(nullptr, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(bytes + page, page, PROT_NONE), 0);
  std::vector<size_t> lengths{page, 7};
  const auto add_all = [&](size_t i) {
    long sum = 0;
    for (size_t k = 0; k < lengths[i]; ++k) sum += bytes[k] + 1;
    return sum;
  };
  expect_serial_results(2, add_all);
  lengths[1] = ~size_t{0};
  EXPECT_THAT(error_of([&] { expect_serial_results(2, add_all); }),
              HasSubstr("item 1 uses the invalid address"));
  lengths[1] = page + 1;
  EXPECT_THAT(error_of([&] { expect_serial_results(2, add_all); }),
              HasSubstr("item 1 uses the invalid address"));
  expect_serial_results(2, [&](size_t i) {
    long sum = 0;
    for (size_t k = 0; k < lengths[i]; ++k) sum = k * k < 999 ? 3 * sum % 101 + bytes[k] + 1 : sum ^ 1;
    return sum;
  });
  expect_serial_results(2, [&](size_t i) {
    long sum = 0;
    for (size_t k = 0; k < lengths[i] && sum < 50; ++k) sum += bytes[k] + 1;
    return sum;
  });
  munmap(bytes, 2 * page);
}

TEST_P(Ranges, ATableMayBeMisalignedInALaterLaunch) {
  const std::vector<int> order{7, 3, 500};
  for (const size_t offset : {0, 3, 0}) {
    const auto* table = reinterpret_cast<const long*>(reinterpret_cast<const char*>(values.data()) + offset);
    expect_serial_results(order.size(), [&](size_t i) { return table[order[i]]; });
  }
}

TEST_P(Ranges, ATableIndexedByAMaskOrARemainder) {
  expect_unchecked(1000, [&](size_t i) {
    const auto hash = static_cast<size_t>(values[i] * 7919);
    return values[hash & 4095] + values[hash % values.size()];
  });
}

TEST_P(Ranges, ClampedNeighbours) {
  int last = static_cast<int>(values.size()) - 1;
  expect_unchecked(values.size(),
                   [&](int i) { return values[std::max(i - 700, 0)] * values[std::min(i + 700, last)]; });
}

TEST_P(Ranges, APointerFromMemoryIsCheckedAndTheNoteSaysWhere) {
  std::vector<decltype(values.data())> order(1000);
  for (size_t i = 0; i < order.size(); ++i) order[i] = &values[i * 59];
  expect_serial_results(order.size(), [&](size_t i) { return *order[i]; });
  EXPECT_THAT(report.note, HasSubstr("ranges_test.cc:" + std::to_string(__LINE__ - 1)));
}

TEST_P(Ranges, AWildIndexInAnInnerLoopIsStillAnError) {
  constexpr size_t page = 4096;
  auto* block = static_cast<char*>(mmap(nullptr, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(block + page, page, PROT_NONE), 0);
  size_t length = page;
  const auto add_up = [&](size_t i) {
    for (size_t k = 0; k < length; ++k) values[i] += block[k];
  };
  for_each(4, add_up, options);
  length = page + 1;
  EXPECT_THAT(error_of([&] { for_each(4, add_up, options); }), HasSubstr("invalid address"));
  munmap(block, 2 * page);
}

TEST_P(Ranges, AnOverwrittenOutputIsNotUploaded) {
  struct Pair {
    float low, high;
  };
  const FreshPages<double> inputs(values);
  const FreshPages<Pair> pairs{std::vector<Pair>(values.size())};
  for_each(values.size(), [&](int i) { pairs[i] = {static_cast<float>(inputs[i]), -1}; }, options);
  EXPECT_EQ(last_report().bytes_to_device, values.size() * sizeof(double));
  EXPECT_EQ(last_report().bytes_from_device, pairs.size() * sizeof(Pair));
  EXPECT_EQ(pairs.back().low, values.back());
}

TEST_P(Ranges, FieldsAndItemsThatAreNotWrittenKeepTheirValues) {
  const std::vector<double> before = values;
  for_each(values.size() / 2, [&](size_t i) { values[2 * i] = 0; }, options);
  for_each(
      values.size(),
      [&](size_t i) {
        if (i % 3 == 0) values[i] = 0;
      },
      options);
  for (size_t i = 0; i < values.size(); ++i)
    ASSERT_EQ(values[i], i % 2 == 0 || i % 3 == 0 ? 0 : before[i]) << i;
}

TEST_P(Ranges, ACheckedLoadMayReadTheItemsOwnOutput) {
  std::vector<double*> places;
  places.reserve(values.size());
  for (double& value : values) places.push_back(&value);
  for (int launch = 0; launch < 2; ++launch) {
    for_each(values.size(), [&](size_t i) { values[i] = 2 * *places[i]; }, options);
  }
  EXPECT_EQ(last_report().rounds, 1);
  for (size_t i = 0; i < values.size(); ++i) ASSERT_EQ(values[i], 4 * (i + 1)) << i;
}

bool runs_in_parts_on_a_small_device() {
  setenv("FERRY_EMULATED_MB", "32", 1);
  std::vector<long> numbers(5'000'000, 1);
  for_each(numbers.size(), [&](size_t i) { numbers[i] += static_cast<long>(i); }, {.device = "emulated"});
  std::vector<long> expected(numbers.size());
  std::iota(expected.begin(), expected.end(), 1);
  return last_report().rounds > 1 && numbers == expected;
}

TEST(Parts, DataLargerThanTheDeviceGoesInParts) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // a new process, whose device is not open yet
  EXPECT_EXIT(_exit(runs_in_parts_on_a_small_device() ? 0 : 1), testing::ExitedWithCode(0), "");
}

TEST_P(Ranges, ADivisorThatBecomesZeroIsStillAnError) {
  size_t width = values.size();
  const auto divide = [&](size_t i) {
    const size_t row = i / width;
    values[i] = static_cast<double>(row);
  };
  for_each(10, divide, options);
  width = (size_t{1} << 32) + 1;
  for_each(10, divide, options);
  EXPECT_EQ(values[9], 0);
  width = 0;
  EXPECT_THAT(error_of([&] { for_each(10, divide, options); }), HasSubstr("by zero"));
}

}  // namespace
}  // namespace ferry::test
