// The caller's rounding mode, traps and flags.
#include <xmmintrin.h>

#include <cfenv>
#include <cmath>
#include <csignal>
#include <limits>

#include "loops/loops.hpp"

namespace ferry::test {
namespace {

using std::size_t;

constexpr int usual_traps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;

class CallersEnvironment : public LoopTest {
 protected:
  void TearDown() override { std::fesetenv(FE_DFL_ENV); }

  template <class Work>
  std::vector<double> results_of(const Work& work) {
    std::vector<double> results(inputs.size());
    for_each(inputs.size(), [&](size_t i) { results[i] = work(inputs[i]); }, options);
    return results;
  }

  std::vector<double> inputs = [] {
    std::vector<double> all(50'001);
    for (size_t i = 0; i < all.size(); ++i) all[i] = (static_cast<double>(i % 1000) - 500) * 0.37;
    return all;
  }();
};
FERRY_ON_DEVICES(CallersEnvironment, "cpu", "emulated", "auto");

TEST_P(CallersEnvironment, SetsTheRoundingOfEachLaunch) {
  const auto sine = [](double x) { return std::sin(x); };
  const auto third = [](double x) { return x / 3; };
  for (const int mode : {FE_UPWARD, FE_TONEAREST, FE_DOWNWARD, FE_TOWARDZERO}) {
    std::fesetround(mode);
    const std::vector<double> sines = results_of(sine);
    const std::vector<double> thirds = results_of(third);
    EXPECT_EQ(std::fegetround(), mode);
    for (size_t i = 0; i < inputs.size(); ++i) {
      ASSERT_NEAR(sines[i], sine(inputs[i]), 1e-15) << mode;
      ASSERT_EQ(thirds[i], third(inputs[i])) << mode;
    }
  }
}

TEST_P(CallersEnvironment, TrapsNothingThatNoItemDoes) {
  const auto guarded = [](double x) { return x > 0 ? std::log(x) + std::sqrt(x) + 1 / x : 0; };
  const std::vector<double> expected = results_of(guarded);
  feenableexcept(usual_traps);
  const std::vector<double> results = results_of(guarded);
  const std::vector<double> quotients = results_of([](double x) { return x != 0 ? 1 / x : 0; });
  EXPECT_EQ(fegetexcept(), usual_traps);
  EXPECT_THAT(results, testing::Pointwise(testing::DoubleNear(1e-14), expected));
  EXPECT_EQ(quotients[500], 0);
}

class CpuEnvironment : public CallersEnvironment {};
FERRY_ON_DEVICES(CpuEnvironment, "cpu");

TEST_P(CpuEnvironment, TrapsWhatAnItemDoes) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  std::ranges::fill(inputs, 1);
  inputs.back() = 0;
  EXPECT_EXIT((feenableexcept(usual_traps), results_of([](double x) { return 1 / x; })),
              testing::KilledBySignal(SIGFPE), "");
}

TEST_P(CpuEnvironment, FlushesToZeroInTheLaunchesThatAskForIt) {
  std::ranges::fill(inputs, std::numeric_limits<double>::min());
  for (const bool flushes : {true, false, true}) {
    _MM_SET_FLUSH_ZERO_MODE(flushes ? _MM_FLUSH_ZERO_ON : _MM_FLUSH_ZERO_OFF);
    EXPECT_THAT(results_of([](double x) { return x / 4; }), testing::Each(flushes ? 0 : 0x1p-1024));
  }
}

TEST_P(CpuEnvironment, GetsTheFlagsOfEveryThread) {
  inputs.back() = 1e300;
  for (int launch = 0; launch < 20; ++launch) {
    std::feclearexcept(FE_ALL_EXCEPT);
    results_of([](double x) { return std::sin(std::fmin(x, 1)) + x * x; });
    EXPECT_NE(std::fetestexcept(FE_OVERFLOW), 0);
  }
}

class GpuEnvironment : public CallersEnvironment {};
FERRY_ON_DEVICES(GpuEnvironment, "gpu");

TEST_P(GpuEnvironment, RefusesAnotherRoundingMode) {
  std::fesetround(FE_UPWARD);
  EXPECT_THAT(error_of([&] { results_of([](double x) { return x / 3; }); }),
              testing::HasSubstr("a GPU always rounds to nearest"));
}

}  // namespace
}  // namespace ferry::test
