// How reductions combine their items' results.
#include <ferry/reduce.hpp>

#include <array>
#include <complex>
#include <stdexcept>

#include "algorithms/samples.hpp"
#include "common/devices.hpp"

namespace ferry::test {
namespace {

class PartialResults : public OnDevice {};
FERRY_ON_EVERY_DEVICE(PartialResults);

/// The documented tree: the left subtree has the greatest power of two that leaves something for the right.
template <class Term, class Combine>
auto by_halves(std::size_t first, std::size_t count, Term term, Combine combine) {
  if (count == 1) return term(first);
  const std::size_t left = std::bit_floor(count - 1);
  return combine(by_halves(first, left, term, combine), by_halves(first + left, count - left, term, combine));
}

TEST_P(PartialResults, FormOneTreeAtEveryLength) {
  const auto term = [](std::size_t i) { return std::uint64_t{i}; };
  // It is not associative, so it tells every tree from every other.
  const auto mix = [](std::uint64_t left, std::uint64_t right) {
    return (left * 0x9e3779b97f4a7c15 >> 3) + 3 * right;
  };
  for (const std::size_t count : {1, 2, 129, 4096, 8197, 70'001, 262'145, 1'100'003, 4'200'001})
    EXPECT_EQ(reduce(count, term, std::uint64_t{1}, mix, options), mix(1, by_halves(0, count, term, mix)))
        << count;
}

struct Histogram {
  std::array<unsigned, 64> bins{};
  bool operator==(const Histogram&) const = default;
  friend Histogram operator+(Histogram left, const Histogram& right) {
    for (std::size_t k = 0; k < left.bins.size(); ++k) left.bins[k] += right.bins[k];
    return left;
  }
};

TEST_P(PartialResults, StayOnTheDevice) {
  const std::vector<int> samples = random_numbers(300'001, 64);
  Histogram expected;
  for (const int sample : samples) ++expected.bins[sample];
  const auto one = [&](std::size_t i) {
    Histogram histogram;
    histogram.bins[samples[i]] = 1;
    return histogram;
  };
  EXPECT_EQ(sum(samples.size(), one, options), expected);
  EXPECT_LE(last_report().bytes_from_device, 2048);

  using Found = std::pair<int, std::size_t>;
  const auto least = [](const Found& left, const Found& right) { return std::min(left, right); };
  EXPECT_EQ(
      reduce(
          samples.size(), [&](std::size_t i) { return Found(samples[i], i); }, Found(99, 0), least, options),
      Found(0, std::ranges::min_element(samples) - samples.begin()));
  EXPECT_LE(last_report().bytes_from_device, 2048);
  EXPECT_THAT(last_report().note, Not(testing::HasSubstr("checked")));

  EXPECT_EQ(sum(
                samples.size(), [](std::size_t) { return std::complex(1.0, 2.0); }, options),
            std::complex(300'001.0, 600'002.0));
  EXPECT_LE(last_report().bytes_from_device, 2048);
}

TEST_P(PartialResults, MayOwnMemory) {
  for (const std::size_t count : {1, 700, 20'001}) {
    const auto letter = [](std::size_t i) { return std::string(i % 20, static_cast<char>('a' + i % 26)); };
    std::string expected;
    for (std::size_t i = 0; i < count; ++i) expected += letter(i);
    EXPECT_TRUE(sum(count, letter, options) == expected) << count;
  }
  const auto word = [](std::size_t length) {
    return sum(length, [](std::size_t i) { return std::string(9, static_cast<char>('a' + i)); }).size();
  };
  EXPECT_EQ(sum(4, word, options), 9 * 6);
}

TEST_P(PartialResults, PassOnAnExceptionFromAnyLevel) {
  for (const long limit : {3, 3000, 99'999}) {
    const auto add = [limit](long left, long right) {
      return left + right > limit ? throw std::overflow_error("full") : left + right;
    };
    EXPECT_THROW(reduce(100'000, [](std::size_t) { return 1L; }, 0L, add, options), std::overflow_error);
  }
}

TEST_P(PartialResults, OfNumbersCountEachTermOnce) {
  const auto term = [](std::size_t i) { return i * i; };
  for (const std::size_t count : {1, 63, 65, 511, 1000, 1025, 70'001, 262'145, 2'400'001}) {
    const std::size_t expected = static_cast<std::size_t>(__int128{count - 1} * count * (2 * count - 1) / 6);
    EXPECT_EQ(sum(count, term, options), expected) << count;
    EXPECT_EQ(
        sum(count, [](std::size_t i) { return static_cast<double>(i); }, options), count * (count - 1) / 2);
  }
}

}  // namespace
}  // namespace ferry::test
