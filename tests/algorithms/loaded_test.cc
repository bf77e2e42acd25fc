// This program has no IR, as if g++ had built it.
#include <ferry/ferry.hpp>

#include <cmath>
#include <complex>
#include <numeric>

#include "common/devices.hpp"

namespace ferry::test {
namespace {

using std::placeholders::_1;

class LoadedIntegrands : public OnDevice {};
FERRY_ON_EVERY_DEVICE(LoadedIntegrands);

TEST_P(LoadedIntegrands, RunAloneInBatchesAndOverBoxes) {
  const Module module = load_string("double f(double x, int n, double y) { return n * x * y * y; }", "f.c");
  const auto f = module.function<double(double, int, double)>("f");
  EXPECT_NEAR(integrate(bind(f, 2.0, 3, _1), 0, 1, options).value, 2, 1e-14);
  EXPECT_EQ(last_report().device.name(), GetParam());

  std::vector<int> counts(100);
  std::iota(counts.begin(), counts.end(), 1);
  EXPECT_NEAR(integrate_each(bind(f, _1, std::placeholders::_2, 1.0), 0, 1, counts, options)[99].value, 50,
              1e-13);
  if (GetParam() == "cpu") EXPECT_GT(last_report().lanes, 1) << last_report().note;

  EXPECT_NEAR(integrate(bind(f, std::placeholders::_2, 6, _1), {0, 0}, {1, 2}, options).value, 4, 1e-13);
}

TEST_P(LoadedIntegrands, TakeStructsAndGiveSeveralValues) {
  struct Slopes {
    double real, imaginary, unused;
  };
  const Module module = load_string(
      "#include <complex.h>\n"
      "struct slopes { double real, imaginary, unused; };\n"
      "double complex f(struct slopes s, double x) { return s.real * x + s.imaginary * x * I; }",
      "f.c");
  const auto f = module.function<std::complex<double>(Slopes, double)>("f");
  EXPECT_LT(std::abs(integrate(bind(f, Slopes{2, 4, 0}, _1), 0, 1, options).value - std::complex(1.0, 2.0)),
            1e-14);
}

}  // namespace
}  // namespace ferry::test
