#include <ferry/ferry.h>
#include <ferry/random.hpp>

#include <cmath>
#include <cstdlib>
#include <vector>

#include "common/devices.hpp"

namespace ferry::test {
namespace {

class CNumerics : public OnDevice {
  void SetUp() override {
    OnDevice::SetUp();
    setenv("FERRY_DEVICE", GetParam().c_str(), 1);
  }
  void TearDown() override { unsetenv("FERRY_DEVICE"); }
};
FERRY_ON_EVERY_DEVICE(CNumerics);

double power(double x, void* exponent) { return std::pow(x, *static_cast<double*>(exponent)); }

/// The integral of x^i from 0 to 1.
double moment(size_t i, void* /*context*/) {
  auto exponent = static_cast<double>(i);
  ferry_integral result;
  return ferry_integrate(power, &exponent, 0, 1, nullptr, &result) == 0 ? result.value : NAN;
}

TEST_P(CNumerics, IntegralsNestInSums) {
  double total = 0;
  ASSERT_EQ(ferry_sum(3, moment, nullptr, &total), 0) << ferry_last_error();
  EXPECT_NEAR(total, 11.0 / 6, 1e-14);
}

TEST_P(CNumerics, ReduceStartsFromTheResult) {
  double total = 100;
  const auto term = [](size_t i, void*) { return static_cast<double>(i); };
  ASSERT_EQ(ferry_reduce(5, term, [](double a, double b) { return a + b; }, nullptr, &total), 0);
  EXPECT_EQ(total, 110);
}

TEST_P(CNumerics, ReducesStructsOfRandomDraws) {
  struct Extremes {
    double least = 1, most = 0;
  };
  const auto draw = [](size_t i, void* value, void*) {
    ferry_random random{5, i};
    const double number = ferry_random_uniform(&random);
    *static_cast<Extremes*>(value) = {number, number};
  };
  const auto widen = [](void* left, const void* right) {
    Extremes& both = *static_cast<Extremes*>(left);
    const Extremes& other = *static_cast<const Extremes*>(right);
    both = {std::fmin(both.least, other.least), std::fmax(both.most, other.most)};
  };
  Extremes found, wanted;
  ASSERT_EQ(ferry_reduce_values(100, sizeof(found), draw, widen, nullptr, &found), 0) << ferry_last_error();
  for (size_t i = 0; i < 100; ++i) {
    const double number = Random(5, i).uniform();
    wanted = {std::fmin(wanted.least, number), std::fmax(wanted.most, number)};
  }
  EXPECT_EQ(found.least, wanted.least);
  EXPECT_EQ(found.most, wanted.most);
  EXPECT_EQ(ferry_reduce_values(1, 257, draw, widen, nullptr, &found), 2);
}

TEST_P(CNumerics, FailuresGiveAStatusAndAReason) {
  double exponent = -2;
  ferry_integral result;
  EXPECT_EQ(ferry_integrate(power, &exponent, 0, 1, nullptr, &result), 1);
  EXPECT_EQ(result.verdict, ferry_divergent);
  EXPECT_STREQ(ferry_last_error(), "the integral seems to diverge (at x = 0)");
  EXPECT_EQ(ferry_integrate(nullptr, nullptr, 0, 1, nullptr, &result), 2);
}

TEST_P(CNumerics, BatchesAndBoxes) {
  std::vector<ferry_integral> results(100);
  const auto scaled = [](double x, size_t i, void*) { return x * static_cast<double>(i + 1); };
  ASSERT_EQ(ferry_integrate_each(results.size(), scaled, nullptr, 0, 2, nullptr, results.data()), 0);
  EXPECT_NEAR(results[99].value, 200, 1e-12);

  const double from[] = {0, 0}, to[] = {1, 2};
  const ferry_tolerance tolerance{1e-8, 0, 0};
  const auto product = [](const double* x, void*) { return x[0] * x[1]; };
  ASSERT_EQ(ferry_integrate_box(product, nullptr, 2, from, to, &tolerance, results.data()), 0);
  EXPECT_NEAR(results[0].value, 1, 1e-14);
}

}  // namespace
}  // namespace ferry::test
