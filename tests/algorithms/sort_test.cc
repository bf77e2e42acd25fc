#include <ferry/sort.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <stdexcept>

#include "algorithms/samples.hpp"
#include "common/devices.hpp"

namespace ferry::test {
namespace {

class Sorts : public OnDevice {
 protected:
  template <class Values, class Less>
  void expect_as_std(Values values, Less less) {
    Values expected = values;
    sort_by_list(expected.begin(), expected.end(), less);
    ferry::stable_sort(values.begin(), values.end(), less, options);
    EXPECT_TRUE(values == expected) << values.size() << " elements";
  }
};
FERRY_ON_EVERY_DEVICE(Sorts);

using Keyed = std::pair<int, int>;
constexpr auto by_key = [](const Keyed& left, const Keyed& right) { return left.first < right.first; };

std::vector<Keyed> numbered(const std::vector<int>& keys) {
  std::vector<Keyed> pairs;
  pairs.reserve(keys.size());
  for (const int key : keys) pairs.emplace_back(key, pairs.size());
  return pairs;
}

TEST_P(Sorts, AreStableAtEveryLength) {
  for (const std::size_t count : awkward_counts) expect_as_std(numbered(random_numbers(count, 300)), by_key);
  options.threads = 1;
  expect_as_std(numbered(random_numbers(5000, 300)), by_key);
}

TEST_P(Sorts, TakeRisingFallingAndEqualKeys) {
  std::vector<int> keys = random_numbers(5000, 1000);
  std::sort(keys.begin(), keys.end());
  expect_as_std(numbered(keys), by_key);
  std::reverse(keys.begin(), keys.end());
  expect_as_std(numbered(keys), by_key);
  expect_as_std(numbered(std::vector(5000, 1)), by_key);
}

TEST_P(Sorts, NeedNoChecksAndLeaveTheNeighboursAlone) {
  std::vector<int> values = random_numbers(20'001, 1 << 30), expected = values;
  std::sort(expected.begin() + 3, expected.end() - 5);
  ferry::sort(values.data() + 3, values.data() + values.size() - 5, options);
  EXPECT_EQ(values, expected);
  EXPECT_EQ(last_report().device.name(), GetParam());
  EXPECT_THAT(last_report().note, Not(testing::HasSubstr("checked")));
}

TEST_P(Sorts, MoveStringsAndWhatCannotBeCopied) {
  expect_as_std(random_words(1500), std::greater<>());
  std::vector<std::unique_ptr<int>> owners;
  std::vector<int> expected = random_numbers(300, 1000), found;
  owners.reserve(expected.size());
  for (const int number : expected) owners.push_back(std::make_unique<int>(number));
  ferry::sort(owners.begin(), owners.end(), [](const auto& a, const auto& b) { return *a < *b; }, options);
  for (const auto& owner : owners) found.push_back(*owner);
  std::sort(expected.begin(), expected.end());
  EXPECT_EQ(found, expected);
}

TEST_P(Sorts, TakeLargeRecordsAndOtherContainers) {
  const std::vector<int> keys = random_numbers(3000, 100);
  std::vector<std::array<int, 20>> records;
  records.reserve(keys.size());
  for (const int key : keys) records.push_back({key, static_cast<int>(records.size())});
  expect_as_std(records, [](const auto& left, const auto& right) { return left[0] < right[0]; });
  expect_as_std(std::deque(keys.begin(), keys.end()), std::less<>());
  expect_as_std(std::vector<bool>{true, false, true, true, false}, std::less<>());
}

TEST_P(Sorts, PassOnAnExceptionAndLoseNothing) {
  std::vector<int> values = random_numbers(3000, 1000);
  values[2345] = -1;
  const std::vector<int> before = values;
  const auto picky = [](int left, int right) {
    if (left < 0 || right < 0) throw std::domain_error("negative");
    return left < right;
  };
  EXPECT_THROW(ferry::sort(values.begin(), values.end(), picky, options), std::domain_error);
  EXPECT_EQ(values, before);
}

TEST_P(Sorts, RefuseAComparisonThatContradictsItselfOrElseKeepEveryElement) {
  unsigned refusals = 0;
  for (const std::size_t count : {20, 100, 5000}) {
    std::vector<double> values;
    for (const int number : random_numbers(count, 1 << 30)) values.push_back(number % 5 == 0 ? NAN : number);
    const auto census = [&] {
      std::vector<double> numbers;
      numbers.reserve(values.size());
      for (const double value : values) numbers.push_back(std::isnan(value) ? -1 : value);
      std::sort(numbers.begin(), numbers.end());
      return numbers;
    };
    const std::vector<double> before = census();
    const std::string error = error_of([&] { ferry::sort(values.begin(), values.end(), options); });
    refusals += error.find("strict weak order") != std::string::npos;
    EXPECT_EQ(census(), before);
  }
  EXPECT_GT(refusals, 0);
}

TEST_P(Sorts, WorkInsideAnItem) {
  constexpr std::size_t rows = 50;
  std::vector<Keyed> values = numbered(random_numbers(rows * rows, 10)), expected = values;
  for (std::size_t row = 0; row < rows; ++row)
    sort_by_list(&expected[row * rows], &expected[row * rows + row], by_key);
  for_each(
      rows, [&](std::size_t row) { ferry::sort(&values[row * rows], &values[row * rows + row], by_key); },
      options);
  EXPECT_EQ(values, expected);
}

}  // namespace
}  // namespace ferry::test
