#include <ferry/ferry.hpp>

#include "algorithms/genz.hpp"
#include "common/devices.hpp"

namespace ferry::test {
namespace {

class Boxes : public OnDevice {};
FERRY_ON_EVERY_DEVICE(Boxes);

TEST_P(Boxes, BothMethodsTakeInfiniteAndReversedLimits) {
  const auto f = [](double x, double y, double z) { return std::exp(-x * x - y) * z; };
  options.relative_tolerance = 1e-5;
  for (const Method method : {Method::cubature, Method::sampling}) {
    options.method = method;
    const auto result = integrate(f, {-INFINITY, 0, 2}, {INFINITY, INFINITY, 0}, options);
    EXPECT_TRUE(result.converged);
    EXPECT_NEAR(result.value, -2 * std::sqrt(std::numbers::pi), result.error);
  }
}

TEST_P(Boxes, NanIsReportedWithItsPoint) {
  const auto f = [](std::array<double, 2> x) { return std::sqrt(1.5 - x[0] - x[1]); };
  for (const Method method : {Method::cubature, Method::sampling}) {
    options.method = method;
    const auto result = integrate(f, {0, 0}, {1, 1}, options);
    EXPECT_EQ(result.verdict, Verdict::not_finite);
    EXPECT_GT(result.point[0] + result.point[1], 1.5);
  }
}

TEST_P(Boxes, BoxesAndBatchesNestInItems) {
  const auto volume = [](std::size_t i) {
    const auto f = [](double x, double y) { return x * std::exp(y); };
    const Options inner{.relative_tolerance = 1e-6, .method = i == 0 ? Method::cubature : Method::sampling};
    return integrate(f, {0, 0}, {2, 1}, inner).value + integrate_each(f, 0, 2, std::array{0.0, 1.0})[1].value;
  };
  EXPECT_NEAR(sum(2, volume, options), 8 * std::numbers::e - 4, 1e-5);
}

template <std::size_t Dimensions>
void expect_honest_on_genz(double tolerance) {
  constexpr int seeds = 10;
  std::array<double, Dimensions> zeros{}, ones{};
  ones.fill(1);
  int converged = 0, outside = 0;
  for (int family = 0; family < Genz::family_count; ++family) {
    for (std::uint64_t seed = 0; seed < seeds; ++seed) {
      const Genz f(family, Dimensions, seed);
      const Options options{
          .device = "cpu", .relative_tolerance = tolerance, .max_evaluations = 1 << 21, .seed = seed};
      const auto result = integrate(f, zeros, ones, options);
      converged += result.converged;
      outside += result.converged && std::abs(result.value - f.exact()) > result.error;
    }
  }
  EXPECT_GE(converged, 5 * seeds) << Dimensions << " dimensions";
  EXPECT_LE(outside, 1) << Dimensions << " dimensions";
}

TEST(Box, ErrorsBoundTheTruthOnGenzFamilies) {
  expect_honest_on_genz<2>(1e-7);
  expect_honest_on_genz<5>(1e-3);
  expect_honest_on_genz<8>(1e-3);
}

TEST(Box, APeakIsFollowedIntoNeighbouringRegions) {
  for (const double centre : {10.0, 20.0, 30.0, 45.0}) {
    const auto peak = [centre](double x, double y) { return std::exp(-(x - centre) * (x - centre) - y * y); };
    const auto result = integrate(peak, {-INFINITY, -INFINITY}, {INFINITY, INFINITY},
                                  {.device = "cpu", .relative_tolerance = 1e-7});
    EXPECT_TRUE(result.converged);
    EXPECT_NEAR(result.value, std::numbers::pi, result.error) << centre;
  }
}

TEST(Box, ASpentBudgetOrAnUnseenIntegrandIsNotConvergence) {
  const Options options{.device = "cpu", .max_evaluations = 100'000};
  const auto disc = integrate([](double x, double y) { return x * x + y * y < 1; }, {0, 0}, {1, 1}, options);
  EXPECT_EQ(disc.verdict, Verdict::out_of_evaluations);
  EXPECT_LE(disc.evaluations, options.max_evaluations);
  EXPECT_NEAR(disc.value, std::numbers::pi / 4, disc.error);

  const auto speck = [](const double* x) { return x[0] + x[1] + x[2] + x[3] + x[4] < 0.01; };
  EXPECT_FALSE(integrate(speck, {0, 0, 0, 0, 0}, {1, 1, 1, 1, 1}, options).converged);
}

}  // namespace
}  // namespace ferry::test
