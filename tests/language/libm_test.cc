// Every function of libm, for each real type, against glibc and the x87.
#include "language/inputs/libm.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "common/devices.hpp"
#include "ferry/ferry.hpp"

namespace ferry::test {
namespace {

struct Row {
  const char* name;
  Kind kind;
  int units;
};

#define FERRY_ROW(name, expression, kind, units) {#name, kind, units},
constexpr Row rows[] = {LIBM(FERRY_ROW)};

struct Inputs {
  std::vector<int> functions;
  std::vector<long double> xs, ys;

  void add(int function, long double x, long double y) {
    functions.push_back(function);
    xs.push_back(x);
    ys.push_back(y);
  }
};

/// Every pair of awkward values, then random ones of ordinary size and of any size.
template <class Real>
Inputs make_inputs() {
  using Limits = std::numeric_limits<Real>;
  const std::vector<Real> ordinary = {0, -Real{0}, 0.5, -0.5, 1, -1, 2.5, -1.5, -3, 10};
  std::vector<Real> awkward = {Limits::infinity(),
                               -Limits::infinity(),
                               Limits::quiet_NaN(),
                               Limits::max(),
                               -Limits::min(),
                               Limits::denorm_min(),
                               1 + Limits::epsilon(),
                               1000,
                               -200.5};
  awkward.insert(awkward.end(), ordinary.begin(), ordinary.end());

  std::mt19937_64 engine(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  const auto draw = [&](int least, int most) {
    const auto bits = static_cast<long double>(engine() | std::uint64_t{1} << 63);
    return static_cast<Real>(std::ldexp(engine() % 2 == 0 ? bits : -bits,
                                        std::uniform_int_distribution(least, most)(engine) - 64));
  };
  Inputs inputs;
  for (int function = 0; function < std::ssize(rows); ++function) {
    const bool is_complex = rows[function].kind == on_complex;
    // Either part may be an angle, and one beyond the range of double is refused.
    const auto fit = [&](Real part) -> long double {
      const bool is_too_large =
          is_complex && std::isfinite(part) && part > std::numeric_limits<double>::max();
      return is_too_large ? 1e8 : part;
    };
    for (const Real x : awkward) {
      for (const Real y : awkward) inputs.add(function, fit(x), fit(y));
    }
    for (int repeat = 0; repeat < 200; ++repeat) {
      inputs.add(function, draw(-3, 4), draw(-3, 4));
      if (is_complex) continue;
      inputs.add(function, draw(-70, 70), draw(-70, 4));
      inputs.add(function, draw(Limits::min_exponent - Limits::digits, Limits::max_exponent),
                 draw(Limits::min_exponent - Limits::digits, Limits::max_exponent));
    }
  }
  return inputs;
}

template <class Real>
bool agree(const Row& row, long double got, long double wanted, long double modulus) {
  using Limits = std::numeric_limits<Real>;
  if (std::isnan(wanted)) return std::isnan(got);
  if (row.kind == exact || std::isinf(wanted))
    return got == wanted && std::signbit(got) == std::signbit(wanted);
  long double epsilon = Limits::epsilon();
  if (row.kind == double_relative || row.kind == double_absolute) epsilon = std::max(epsilon, 0x1p-52L);
  long double scale = row.kind == on_complex && std::isfinite(modulus) ? modulus : std::abs(wanted);
  scale = std::max<long double>(scale, row.kind == double_absolute ? 1 : Limits::min());
  return std::abs(got - wanted) / scale <= row.units * epsilon;
}

template <class Real>
void compare_with_native(const Options& options, const std::string& type, const std::string& suffix) {
  const auto evaluate =
      load({FERRY_ROOT "/tests/language/inputs/libm.c"}, {"-DREAL=" + type, "-DSUFFIX=" + suffix})
          .function<Value(int, long double, long double)>("evaluate");
  const Inputs inputs = make_inputs<Real>();
  const std::vector<Value> results = map(evaluate, inputs.functions, inputs.xs, inputs.ys, options);

  std::vector<int> failures(std::size(rows));
  for (std::size_t index = 0; index < results.size(); ++index) {
    const int function = inputs.functions[index];
    const Value got = results[index];
    const Value wanted = evaluate(function, inputs.xs[index], inputs.ys[index]);
    const long double modulus = std::hypot(wanted.first, wanted.second);
    const bool right = agree<Real>(rows[function], got.first, wanted.first, modulus) &&
                       agree<Real>(rows[function], got.second, wanted.second, modulus);
    if (right || ++failures[function] > 3) continue;
    ADD_FAILURE() << fmt::format("{}({}, {}) gave {} and {}, not {} and {}", rows[function].name,
                                 inputs.xs[index], inputs.ys[index], got.first, got.second, wanted.first,
                                 wanted.second);
  }
}

using Libm = OnDevice;

TEST_P(Libm, FloatAgreesWithTheHost) { compare_with_native<float>(options, "float", "f"); }
TEST_P(Libm, DoubleAgreesWithTheHost) { compare_with_native<double>(options, "double", ""); }
TEST_P(Libm, LongDoubleAgreesWithTheHost) { compare_with_native<long double>(options, "long double", "l"); }

FERRY_ON_GPUS(Libm);

}  // namespace
}  // namespace ferry::test
