#include <ferry/ferry.hpp>

#include <cmath>
#include <complex>

#include "common/devices.hpp"

namespace ferry::test {
namespace {

class Reductions : public OnDevice {};
FERRY_ON_EVERY_DEVICE(Reductions);

constexpr std::size_t many = 1'300'021;

/// Of all sizes and both signs, so that any change of order shows.
double ragged(std::size_t i) {
  const double size = 1 + static_cast<double>(i * 7919 % 1009);
  return (i % 3 == 0 ? -2 : 1) / (size * size * size);
}

TEST_P(Reductions, SumsHaveTheSameBitsEverywhere) {
  const auto term = [](std::size_t i) { return ragged(i); };
  for (const std::size_t count : {std::size_t{1}, std::size_t{1000}, many}) {
    double inside_an_item = 0;
    for_each(1, [&](std::size_t) { inside_an_item = sum(count, term); }, {"cpu"});
    EXPECT_EQ(sum(count, term, options), inside_an_item);
    EXPECT_EQ(sum(count, term, {"cpu", 1}), inside_an_item);
  }
}

TEST_P(Reductions, EachKindOfNumberIsSummedAsOnOneThread) {
  const auto expect_same = [&](const auto& term) {
    for (const std::size_t count : {4097, 70'001}) {
      EXPECT_EQ(sum(count, term, options), sum(count, term, {"cpu", 1}));
    }
  };
  expect_same([](std::size_t i) { return ragged(i); });
  expect_same([](std::size_t i) { return static_cast<float>(ragged(i)); });
  expect_same([](std::size_t i) { return static_cast<int>(i % 7) - 4; });
  expect_same([](std::size_t i) { return i << 40 | i; });
  sum(many, ragged, options);
  EXPECT_LT(last_report().bytes_from_device, 40'000);
}

TEST_P(Reductions, SumsAreAccurateAndKeepInfinity) {
  const auto sum_of = [&](double term) { return sum(many, [term](std::size_t) { return term; }, options); };
  EXPECT_DOUBLE_EQ(sum_of(0.1), 0.1 * many);
  EXPECT_EQ(sum_of(INFINITY), INFINITY);
}

/// Ones, between large terms that cancel only near the root of the tree.
template <class T>
void expect_compensation(T large, T one, const Options& options) {
  for (const std::size_t count : {std::size_t{4}, std::size_t{4099}, std::size_t{70'001}, many}) {
    const auto term = [=](std::size_t i) { return i == 0 ? large : i == count - 2 ? -large : one; };
    EXPECT_EQ(sum(count, term, options), one * static_cast<T>(static_cast<float>(count - 2))) << count;
  }
}

TEST_P(Reductions, SumsAreCompensatedAtEveryCount) {
  expect_compensation(1e25, 1.0, options);
  expect_compensation(1e25F, 1.0F, options);
  expect_compensation<std::complex<double>>({1e25, -1e30}, {1, 2}, options);
  expect_compensation<std::complex<float>>({1e25F, -1e30F}, {1, 2}, options);
  EXPECT_EQ(sum(4, [](std::size_t i) { return i % 2 == 1 ? 1 : i == 0 ? 1e25L : -1e25L; }, options), 2);
}

TEST_P(Reductions, FloatsAreAddedInDouble) {
  EXPECT_EQ(sum(10'000, [](std::size_t i) { return i < 5000 ? 3e38F : -3e38F; }, options), 0);
}

TEST_P(Reductions, SumsCountAndAddOtherTypes) {
  EXPECT_EQ(sum(many, [](std::size_t i) { return i % 10 == 0; }, options), many / 10 + 1);
  EXPECT_EQ(sum(
                100, [](std::size_t i) { return std::complex<double>(1, i); }, options),
            std::complex(100.0, 4950.0));
  EXPECT_EQ(sum(0, ragged, options), 0);
}

/// x -> slope * x + offset. Composing these is associative but not commutative.
struct Affine {
  Affine(std::uint64_t slope, std::uint64_t offset) : slope(slope), offset(offset) {}
  bool operator==(const Affine&) const = default;
  std::uint64_t slope, offset;
};

TEST_P(Reductions, ReduceKeepsTheOrderAndAppliesItsInitialValueOnce) {
  const auto term = [](std::size_t i) { return Affine(2 * i + 3, i); };
  const auto then = [](Affine f, Affine g) {
    return Affine(g.slope * f.slope, g.slope * f.offset + g.offset);
  };
  for (const std::size_t count : {std::size_t{0}, std::size_t{77}, many, many + 1}) {
    Affine expected(5, 7);
    for (std::size_t i = 0; i < count; ++i) expected = then(expected, term(i));
    EXPECT_EQ(reduce(count, term, Affine(5, 7), then, options), expected);
  }
}

}  // namespace
}  // namespace ferry::test
