#include <ferry/copy_if.hpp>
#include <ferry/scan.hpp>

#include <algorithm>
#include <atomic>
#include <numeric>
#include <stdexcept>

#include "algorithms/samples.hpp"
#include "common/devices.hpp"

namespace ferry::test {
namespace {

class Scans : public OnDevice {};
FERRY_ON_EVERY_DEVICE(Scans);

TEST_P(Scans, KeepTheOrderAtEveryLength) {
  const auto compose = [](const Line& f, const Line& g) { return then(f, g); };
  for (const std::size_t count : awkward_counts) {
    std::vector<Line> lines;
    for (const int number : random_numbers(count, 1000)) lines.emplace_back(2 * number + 1, number);
    std::vector<Line> found(count + 1, {0, 0}), expected = found;
    std::inclusive_scan(lines.begin(), lines.end(), expected.begin(), compose);
    EXPECT_EQ(ferry::inclusive_scan(lines.begin(), lines.end(), found.begin(), compose, options),
              found.end() - 1);
    EXPECT_TRUE(found == expected) << count;

    std::inclusive_scan(lines.begin(), lines.end(), expected.begin(), compose, Line(5, 7));
    ferry::inclusive_scan(lines.begin(), lines.end(), found.begin(), compose, Line(5, 7), options);
    EXPECT_TRUE(found == expected) << count;

    std::exclusive_scan(lines.begin(), lines.end(), expected.begin(), Line(5, 7), compose);
    ferry::exclusive_scan(lines.begin(), lines.end(), lines.begin(), Line(5, 7), compose, options);
    EXPECT_TRUE(std::equal(lines.begin(), lines.end(), expected.begin())) << count;
  }
}

TEST_P(Scans, AddInTheTypeOfTheInitialValue) {
  const std::vector<int> sizes = random_numbers(70'001, 1 << 30);
  std::vector<long> found(sizes.size()), expected = found;
  std::exclusive_scan(sizes.begin(), sizes.end(), expected.begin(), 3L);
  ferry::exclusive_scan(sizes.begin(), sizes.end(), found.begin(), 3L, options);
  EXPECT_EQ(found, expected);
  EXPECT_EQ(last_report().device.name(), GetParam());
  EXPECT_THAT(last_report().note, Not(testing::HasSubstr("checked")));
}

TEST_P(Scans, HaveTheSameBitsEverywhere) {
  for (const std::size_t count : {100, 4097, 140'003}) {
    std::vector<float> terms;
    for (const int number : random_numbers(count, 1000))
      terms.push_back(1 / (static_cast<float>(number) - 499.3F));
    std::vector<float> alone(count), in_item(count), shifted(count);
    ferry::inclusive_scan(terms.begin(), terms.end(), alone.begin(), {"cpu", 1});
    for_each(
        1, [&](std::size_t) { ferry::inclusive_scan(terms.begin(), terms.end(), in_item.begin()); }, options);
    std::inclusive_scan(terms.begin(), terms.end(), shifted.begin(), std::plus<>(), 0.0);
    ferry::inclusive_scan(terms.data() + 0, terms.data() + count, terms.data(), options);
    EXPECT_TRUE(terms == alone && in_item == alone) << count;
    EXPECT_THAT(alone, testing::Pointwise(testing::FloatNear(1e-2), shifted));
  }
}

TEST_P(Scans, TakeStrings) {
  const auto join = [](const std::string& left, const std::string& right) {
    const std::string both = left + right;
    return both.substr(both.size() - std::min<std::size_t>(both.size(), 40));
  };
  const std::vector<std::string> words = random_words(600);
  std::vector<std::string> found(words.size()), expected = found;
  std::inclusive_scan(words.begin(), words.end(), expected.begin(), join);
  ferry::inclusive_scan(words.begin(), words.end(), found.begin(), join, options);
  EXPECT_EQ(found, expected);
}

TEST_P(Scans, PassOnAnException) {
  std::vector<int> values(40'000, 1);
  values[23'456] = -1;
  const auto picky = [](int left, int right) {
    return right < 0 ? throw std::domain_error("negative") : left + right;
  };
  EXPECT_THROW(ferry::inclusive_scan(values.begin(), values.end(), values.begin(), picky, options),
               std::domain_error);
}

class Filters : public OnDevice {
 protected:
  template <class T, class Test>
  void expect_as_std(const std::vector<T>& values, Test test) {
    std::vector<T> found(std::ranges::count_if(values, test)), expected = found;
    std::copy_if(values.begin(), values.end(), expected.begin(), test);
    EXPECT_TRUE(ferry::copy_if(values.begin(), values.end(), found.begin(), test, options) == found.end());
    EXPECT_TRUE(found == expected) << values.size() << " elements";
  }
};
FERRY_ON_EVERY_DEVICE(Filters);

TEST_P(Filters, KeepNoneSomeOrAllInOrder) {
  for (const std::size_t count : awkward_counts) {
    for (const int limit : {0, 300, 1000})
      expect_as_std(random_numbers(count, 1000), [limit](int number) { return number < limit; });
  }
  options.threads = 1;
  expect_as_std(random_numbers(999, 1000), [](int number) { return number & 6; });
}

TEST_P(Filters, TakeStringsAndBits) {
  expect_as_std(random_words(700), [](const std::string& word) { return word[0] != '2'; });
  const std::vector<int> bits = random_numbers(700, 2);
  expect_as_std(std::vector<bool>(bits.begin(), bits.end()), [](bool bit) { return bit; });
}

TEST_P(Filters, TestEachElementOnceAndLeaveTheRestOfTheOutput) {
  const std::vector<int> values = random_numbers(5003, 1000);
  std::vector<int> found(values.size(), -1), expected = found;
  std::atomic<unsigned> calls = 0;
  std::copy_if(values.begin(), values.end(), expected.begin(), [](int number) { return number % 3 == 0; });
  ferry::copy_if(
      values.begin(), values.end(), found.begin(),
      [&](int number) { return ++calls != 0 && number % 3 == 0; }, options);
  EXPECT_EQ(calls, values.size());
  EXPECT_EQ(found, expected);
}

TEST_P(Filters, WorkInsideAnItemAndPassOnAnException) {
  std::vector<int> values{4, 1, 6, 3}, found(4);
  const auto is_even = [](int number) {
    return number < 0 ? throw std::domain_error("negative") : number % 2 == 0;
  };
  for_each(
      2, [&](std::size_t i) { ferry::copy_if(&values[2 * i], &values[2 * i] + 2, &found[2 * i], is_even); },
      options);
  EXPECT_THAT(found, testing::ElementsAre(4, 0, 6, 0));
  values[2] = -1;
  EXPECT_THROW(ferry::copy_if(values.begin(), values.end(), found.begin(), is_even, options),
               std::domain_error);
}

}  // namespace
}  // namespace ferry::test
