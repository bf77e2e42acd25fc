#include <ferry/ferry.hpp>

#include <random>
#include <vector>

#include "common/devices.hpp"

namespace ferry::test {
namespace {

class Randoms : public OnDevice {};
FERRY_ON_EVERY_DEVICE(Randoms);

TEST(Random, GivesPhiloxsPublishedAnswer) {
  Random random(0, 0);
  EXPECT_EQ(random(), 0xe169c58d'6627e8d5);
  EXPECT_EQ(random(), 0x9b00dbd8'bc57ac4c);
  const auto [first, second] =
      ferry_random_block(0x299f31d0'a4093822, 0x03707344'13198a2e, 0x85a308d3'243f6a88);
  EXPECT_EQ(first, 0x94fdcceb'd16cfe09);
  EXPECT_EQ(second, 0x24126ea1'5001e420);
}

TEST(Random, DiscardingIsDrawing) {
  Random drawn(3, 4), skipped(3, 4);
  for (int draw = 0; draw < 5; ++draw) drawn();
  skipped.discard(5);
  EXPECT_EQ(drawn(), skipped());
  EXPECT_EQ(drawn(), skipped());
}

TEST(Random, UniformExcludesBothEnds) {
  EXPECT_GT(ferry_uniform_from_bits(Random::min()), 0);
  EXPECT_LT(ferry_uniform_from_bits(Random::max()), 1);
}

TEST_P(Randoms, StreamsAreTheSameEverywhere) {
  const auto draw = [](std::size_t i) {
    Random random(42, i);
    return random.uniform() + std::uniform_int_distribution(1, 6)(random);
  };
  std::vector<double> draws(1000);
  for_each(draws.size(), [&](std::size_t i) { draws[i] = draw(i); }, options);
  for (std::size_t i = 0; i < draws.size(); ++i) ASSERT_EQ(draws[i], draw(i));
}

TEST_P(Randoms, NormalDrawsHaveUnitVariance) {
  constexpr std::size_t count = 100'000;
  const auto square = [](std::size_t i) {
    Random random(7, i);
    return std::pow(random.normal() + std::normal_distribution()(random), 2);
  };
  EXPECT_NEAR(sum(count, square, options) / count, 2, 0.04);
}

}  // namespace
}  // namespace ferry::test
