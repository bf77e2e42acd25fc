// An integral is converged only on evidence.
#include <ferry/ferry.h>
#include <ferry/ferry.hpp>

#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "common/devices.hpp"

namespace ferry::test {
namespace {

class Evidence : public OnDevice {};
FERRY_ON_EVERY_DEVICE(Evidence);

constexpr double root_pi = 1 / std::numbers::inv_sqrtpi;
constexpr double inf = INFINITY;

/// A level, a peak at zero and one elsewhere.
struct Peaks {
  double level, place, width;

  double operator()(double x) const {
    const double first = x / width, second = (x - place) / width;
    return level + std::exp(-first * first) + std::exp(-second * second);
  }
};

std::vector<Peaks> sweep(std::size_t count, double level, double from, double to, double width) {
  std::vector<Peaks> rows;
  rows.reserve(count);
  for (std::size_t k = 0; k < count; ++k)
    rows.push_back({level, from + (to - from) * k / (count - 1), width});
  return rows;
}

std::size_t count_right(const std::vector<Integral<>>& results, double value) {
  return std::ranges::count_if(results, [&](const Integral<>& result) {
    return result.converged && std::abs(result.value / value - 1) < 1e-9;
  });
}

double at(double x, const Peaks& row) { return row(x); }

TEST_P(Evidence, ABatchOfAnySizeFindsWhatASingleIntegralDoes) {
  for (const std::size_t count : {65, 129, 3000}) {
    EXPECT_EQ(count_right(integrate_each(at, -inf, inf, sweep(count, 0, 0, 100, 1), options), 2 * root_pi),
              count);
  }
}

TEST(Pilots, MakeALargeBatchLookCloser) {
  const auto bump = [](double x, const Peaks& row) {
    const double offset = (x - row.place) / row.width;
    return row.level + (std::abs(offset) < 1 ? 1 - offset * offset : 0);
  };
  constexpr std::size_t count = 20'000;  // whose share of the budget leaves gaps of 3e-3
  const auto results = integrate_each(bump, 0, 1, sweep(count, 1, 0.1, 0.9, 1e-3), {"cpu"});
  EXPECT_EQ(count_right(results, 1 + 4e-3 / 3), count);
}

TEST(Pilots, LeaveAnEasyBatchCheap) {
  const auto results = integrate_each(at, 0, 1, sweep(300'000, 1, 0, 1, 3), {"cpu"});
  EXPECT_TRUE(results[1].converged);
  EXPECT_LT(results[1].evaluations, 100);
}

TEST_P(Evidence, AnItemFindsASecondPeak) {
  for (const double limit : {inf, 1000.0}) {
    const std::vector<Peaks> rows = sweep(101, 0, 0, 400, 1);
    std::vector<Integral<>> results(rows.size());
    for_each(rows.size(), [&](std::size_t i) { results[i] = integrate(rows[i], -limit, limit); }, options);
    EXPECT_EQ(count_right(results, 2 * root_pi), rows.size()) << limit;
  }
}

TEST(Feet, AreFollowedToTheirPeaksOnALine) {
  for (const Peaks& row : sweep(20, 0, 20'000, 40'000, 1)) {
    EXPECT_NEAR(integrate(row, -inf, inf, {"cpu"}).value, 2 * root_pi, 1e-9) << row.place;
  }
}

TEST(Feet, WhatOneSampleSawIsNotLost) {
  const double place = detail::place_of(7, 0.5, 0.5 + 1.0 / 1024);
  const auto needle = [place](double x) { return std::exp(x) + (std::abs(x - place) < 1e-7 ? 1e4 : 0); };
  EXPECT_NEAR(integrate(needle, 0, 1, {.device = "cpu", .relative_tolerance = 1e-8}).value,
              std::expm1(1) + 2e-3, 1e-7);
}

TEST_P(Evidence, ASecondPeakInABoxIsFound) {
  options.relative_tolerance = 1e-6;
  for (const double place : {13.0, 30.0, 100.0, 300.0}) {
    const auto peaks = [place](double x, double y) {
      return std::exp(-x * x - y * y) + std::exp(-(x - place) * (x - place) - (y + place) * (y + place));
    };
    const auto result = integrate(peaks, {-inf, -inf}, {inf, inf}, options);
    EXPECT_TRUE(result.converged);
    EXPECT_NEAR(result.value, 2 * std::numbers::pi, 1e-5) << place;
  }
}

TEST_P(Evidence, ZeroConvergesOnlyWithAnAbsoluteTolerance) {
  const auto zero = [](double x, int /*row*/) { return 0 * x; };
  const auto flat = [](const double* x) { return 0 * x[0]; };
  options.max_evaluations = 20'000;
  for (const double tolerance : {Options().absolute_tolerance, 0.0, 1e-20}) {
    options.absolute_tolerance = tolerance;
    const Verdict verdict = tolerance == 1e-20 ? Verdict::converged : Verdict::all_zero;
    for (const std::size_t count : {1, 300}) {
      for (const Integral<>& result : integrate_each(zero, 0, inf, std::vector<int>(count), options))
        ASSERT_EQ(result.verdict, verdict) << count;
    }
    for (const Method method : {Method::cubature, Method::sampling}) {
      options.method = method;
      const auto result = integrate(flat, {0, 0, 0, 0, 0}, {1, 1, 1, 1, 1}, options);
      EXPECT_EQ(result.verdict, verdict);
      EXPECT_EQ(result.converged, verdict == Verdict::converged);
    }
  }
}

TEST(Zero, IsNoEvidenceInsideAnItemOrInC) {
  Verdict verdict{};
  for_each(1, [&](std::size_t) { verdict = integrate(Peaks{-2, 0, inf}, 0, 1).verdict; }, {"cpu"});
  EXPECT_EQ(verdict, Verdict::all_zero);

  const auto zero = [](double, void*) { return 0.0; };
  ferry_integral result;
  EXPECT_EQ(ferry_integrate(zero, nullptr, 0, 1, nullptr, &result), 1);
  EXPECT_EQ(result.verdict, ferry_all_zero);
  EXPECT_THAT(ferry_last_error(), testing::HasSubstr("absolute tolerance"));
  const ferry_tolerance given{1e-10, 1e-14, 0};
  EXPECT_EQ(ferry_integrate(zero, nullptr, 0, 1, &given, &result), 0);
}

TEST(Zero, InOnePartOfAComplexValueIsEvidence) {
  for (const std::complex<double> factor : {std::complex(1.0, 0.0), {0, 1}, {0, 0}}) {
    const auto result = integrate([factor](double x) { return factor * x; }, 0, 2, {"cpu"});
    EXPECT_EQ(result.verdict, factor == 0.0 ? Verdict::all_zero : Verdict::converged);
    EXPECT_LT(std::abs(result.value - 2.0 * factor), 1e-14);
  }
}

}  // namespace
}  // namespace ferry::test
