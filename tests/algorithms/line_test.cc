#include <ferry/ferry.hpp>

#include <complex>
#include <vector>

#include "algorithms/known_integrals.hpp"
#include "common/devices.hpp"

namespace ferry::test {
namespace {

class Lines : public OnDevice {};
FERRY_ON_EVERY_DEVICE(Lines);

void expect_honest(const Known& known, const Integral<>& result, bool is_alone) {
  SCOPED_TRACE(known.text);
  if (known.demand == Demand::converges_alone && !is_alone) return;
  if (known.demand != Demand::may_refuse) EXPECT_TRUE(result.converged) << describe(result.verdict);
  if (!result.converged) return;
  EXPECT_NEAR(result.value, known.value, known.value == 0 ? 1e-14 : 1e-10 * std::abs(known.value));
}

TEST_P(Lines, KnownIntegralsAreRightOrRefused) {
  options.max_evaluations = 500'000;
  for (const Known& known : known_integrals) {
    const auto f = [name = known.name](double x) { return known_integrand(x, name); };
    expect_honest(known, integrate(f, known.from, known.to, options), true);
  }
}

TEST_P(Lines, KnownIntegralsAreRightOrRefusedInsideItems) {
  std::vector<Integral<>> results(std::size(known_integrals));
  for_each(
      results.size(),
      [&](std::size_t i) {
        const Known& known = known_integrals[i];
        results[i] =
            integrate([&](double x) { return known_integrand(x, known.name); }, known.from, known.to);
      },
      options);
  for (std::size_t i = 0; i < results.size(); ++i) expect_honest(known_integrals[i], results[i], false);
}

TEST_P(Lines, JumpsKinksAndSingularitiesAreFoundWhereverTheyLie) {
  struct Row {
    double place, power;
  };
  std::vector<Row> rows;
  Random random(1);
  for (int repeat = 0; repeat < 50; ++repeat) {
    for (const double power : {-0.5, 0.0, 0.5, 1.0, 2.5})
      rows.push_back({std::pow(random.uniform(), 3), power});
  }
  const auto f = [](double x, Row row) { return x > row.place ? std::pow(x - row.place, row.power) : 0; };
  options.absolute_tolerance = 0;
  for (const double tolerance : {1e-4, 1e-9}) {
    options.relative_tolerance = tolerance;
    const auto results = integrate_each(f, 0, 1, rows, options);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const auto [place, power] = rows[i];
      SCOPED_TRACE(testing::Message() << "power " << power << " at " << place << " to " << tolerance);
      EXPECT_TRUE(results[i].converged);
      EXPECT_NEAR(results[i].value * (power + 1) / std::pow(1 - place, power + 1), 1, tolerance);
    }
  }
}

TEST_P(Lines, BadRowsLeaveTheRestOfABatch) {
  std::vector<double> powers(200, 2);
  powers[7] = -1;
  powers[9] = NAN;
  const auto results =
      integrate_each([](double x, double power) { return std::pow(x, power); }, 0, 1, powers, options);
  EXPECT_EQ(results[7].verdict, Verdict::divergent);
  EXPECT_EQ(results[7].point, 0);
  EXPECT_EQ(results[9].verdict, Verdict::not_finite);
  EXPECT_TRUE(results[8].converged);
  EXPECT_NEAR(results[199].value, 1.0 / 3, 1e-15);
}

TEST_P(Lines, IntegralsNestInIntegrands) {
  const auto strip = [](double y) { return integrate([y](double x) { return x * y; }, 0, y).value; };
  EXPECT_NEAR(integrate(strip, 0, 2, options).value, 2, 1e-13);
}

TEST_P(Lines, EachComponentMeetsTheTolerance) {
  const auto wave = integrate([](double x) { return std::polar(1.0, x); }, 0, 1, options);
  EXPECT_TRUE(wave.converged);
  EXPECT_LT(std::abs(wave.value - std::complex(std::sin(1), 1 - std::cos(1))), 1e-14);

  const auto parts =
      integrate([](double x) { return std::array{1e9 * x, std::log(x), 1 / x}; }, 0, 1, options);
  EXPECT_NEAR(parts.value[1], -1, 1e-10);
  EXPECT_EQ(parts.verdict, Verdict::divergent);
}

TEST(Line, BreakPointsRevealWhatSamplingMisses) {
  const auto spike = [](double x) { return 1 + (x > 0.3 && x < 0.3 + 1e-8 ? 1e8 : 0); };
  EXPECT_NEAR(integrate_with_breaks(spike, 1, 0, {0.3 + 1e-8, 0.3, 7}, {"cpu"}).value, -2, 1e-7);
}

TEST(Line, FailuresSayWhyAndWhere) {
  const auto root = [](double x) { return std::sqrt(0.75 - x); };
  const Integral<> undefined = integrate(root, 0, 1, {"cpu"});
  EXPECT_EQ(undefined.verdict, Verdict::not_finite);
  EXPECT_GT(undefined.point, 0.75);
  EXPECT_EQ(integrate(root, 0, NAN, {"cpu"}).verdict, Verdict::bad_limits);

  const Integral<> hurried = integrate(root, 0, 0.75, {.device = "cpu", .max_evaluations = 100});
  EXPECT_EQ(hurried.verdict, Verdict::out_of_evaluations);
  EXPECT_LE(hurried.evaluations, 100);
  EXPECT_NEAR(hurried.value, std::pow(0.75, 1.5) / 1.5, hurried.error);

  const Options perfect{.device = "cpu", .relative_tolerance = 0, .absolute_tolerance = 0};
  EXPECT_EQ(integrate(root, 0, 0.5, perfect).verdict, Verdict::rounding);
  EXPECT_THAT(error_of([&] { integrate(root, 0, 0.5, {.relative_tolerance = -1}); }),
              testing::HasSubstr("0 or more"));
}

TEST(Line, AnEasyIntegralStaysOnTheCpu) {
  EXPECT_TRUE(integrate([](double x) { return std::exp(x); }, 0, 1, {"auto"}).converged);
  EXPECT_EQ(last_report().device.name(), "cpu");
}

TEST(Line, NestedIntegralsRunInSimdLanes) {
  std::vector<double> areas(256);
  const std::function decay = [](double x, double rate) { return std::exp(-rate * x); };
  const auto area = [&](std::size_t i) {
    areas[i] = integrate(std::function([&decay, i](double x) { return decay(x, 1.0 + i); }), 0, 1).value;
  };
  for_each(areas.size(), area, {"cpu"});
  EXPECT_GT(last_report().lanes, 1) << last_report().note;
  EXPECT_NEAR(areas[99], 0.01, 1e-12);
}

}  // namespace
}  // namespace ferry::test
