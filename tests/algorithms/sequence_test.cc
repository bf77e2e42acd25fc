// What a GPU's sequences of kernels move, and how they fail.
#include <ferry/ferry.hpp>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>

#include "algorithms/samples.hpp"
#include "common/devices.hpp"

namespace ferry::test {
namespace {

using testing::HasSubstr;

class Sequences : public OnDevice {};
FERRY_ON_GPUS(Sequences);

constexpr std::size_t many = 300'001;
constexpr std::size_t far_away = std::size_t{1} << 43;

TEST_P(Sequences, ReadNothingPastTheTermsAndDownloadLittle) {
  const Array<double> a(many, 0.5), b(many, 4);
  for (int launch = 0; launch < 2; ++launch)
    EXPECT_EQ(sum(many, [&](std::size_t i) { return a[i] * b[i]; }, options), 2 * many);
  EXPECT_EQ(last_report().bytes_to_device, 0);
  EXPECT_LE(last_report().bytes_from_device, 1024);
  EXPECT_EQ(last_report().note, "");
}

TEST_P(Sequences, GiveALongSumMoreItems) {
  constexpr std::size_t count = 3'000'000;
  EXPECT_EQ(sum(count, [](std::size_t) { return 1; }, options), count);
  EXPECT_GE(last_report().items, count / 8);
}

TEST_P(Sequences, FindWhatTheOperatorReads) {
  std::vector<std::unique_ptr<int>> keys;
  for (const int key : random_numbers(9000, 500)) keys.push_back(std::make_unique<int>(key));
  std::vector<int> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<int> expected = order, kept = order, expected_kept = order;

  const auto is_odd = [&](int k) { return *keys[k] % 2 == 1; };
  std::copy_if(order.begin(), order.end(), expected_kept.begin(), is_odd);
  ferry::copy_if(order.begin(), order.end(), kept.begin(), is_odd, options);
  EXPECT_EQ(kept, expected_kept);

  const auto by_key = [&](int left, int right) { return *keys[left] < *keys[right]; };
  sort_by_list(expected.begin(), expected.end(), by_key);
  ferry::sort(order.begin(), order.end(), by_key, options);
  EXPECT_EQ(order, expected);
}

TEST_P(Sequences, NameTheLineOfAWrongIndexAndLoseNothing) {
  const std::vector<std::size_t> table{0, 1, 2};
  std::vector<std::size_t> values(many, 1);
  values[12'345] = far_away;
  const std::vector<std::size_t> before = values;
  const auto look_up = [&](std::size_t index) { return table[index]; };
  const std::string line = std::to_string(__LINE__ - 1);
  const auto is_there = AllOf(HasSubstr("sequence_test.cc:" + line), HasSubstr("invalid address"));

  const auto term = [&](std::size_t i) { return look_up(values[i]); };
  EXPECT_THAT(error_of([&] { sum(20'000, term, options); }), AllOf(is_there, HasSubstr("item 12345 ")));
  EXPECT_THAT(error_of([&] { sum(many, term, options); }), is_there);
  const auto add = [&](std::size_t left, std::size_t right) {
    return left + right + look_up(right & far_away);
  };
  EXPECT_THAT(
      error_of([&] { ferry::inclusive_scan(values.begin(), values.end(), values.begin(), add, options); }),
      is_there);
  EXPECT_TRUE(values == before);
}

TEST_P(Sequences, LeaveToTheHostWhatTheyCannotCombineAndTakeEachTermOnce) {
  std::atomic<std::size_t> calls = 0;
  const auto term = [&](std::size_t) { return ++calls, std::size_t{1}; };
  const auto add = [](std::size_t left, std::size_t right) {
    return left + right > 5000 && getpid() == 0 ? 0 : left + right;
  };
  EXPECT_EQ(reduce(many, term, std::size_t{0}, add, options), many);
  EXPECT_EQ(calls, many);
}

TEST_P(Sequences, TakeTermsThatAllocate) {
  const auto length = [](std::size_t i) { return std::string(20 + i % 2, '.').append(i % 3, '!').size(); };
  std::size_t expected = 0;
  for (std::size_t i = 0; i < many; ++i) expected += length(i);
  EXPECT_EQ(sum(many, length, options), expected);
  EXPECT_LE(last_report().bytes_from_device, 20'000);
}

TEST_P(Sequences, SeeNewDataWhenRepeated) {
  std::vector<long> values(70'001), sums = values;
  for (long round = 1; round < 6; ++round) {
    for_each(values.size(), [&](std::size_t i) { values[i] = round; }, options);
    ferry::inclusive_scan(values.begin(), values.end(), sums.begin(), options);
    EXPECT_EQ(sum(1, [&](std::size_t) { return sums.back(); }, options), round * 70'001);
  }
}

TEST_P(Sequences, CarryAScanThroughThreeLevelsOfTiles) {
  std::vector<std::array<std::uint64_t, 4>> values;  // 512 to a tile
  for (const int number : random_numbers(140'000, 1000))
    values.push_back({2U * number + 1, 1U * number, 1, 0});
  const auto compose = [](const auto& f, const auto& g) {
    return std::array<std::uint64_t, 4>{g[0] * f[0], g[0] * f[1] + g[1], f[2] + g[2], 0};
  };
  auto expected = values;
  std::inclusive_scan(values.begin(), values.end(), expected.begin(), compose);
  ferry::inclusive_scan(values.begin(), values.end(), values.begin(), compose, options);
  EXPECT_TRUE(values == expected);
  EXPECT_EQ(last_report().items, (values.size() + 511) / 512 * 256);
}

}  // namespace
}  // namespace ferry::test
