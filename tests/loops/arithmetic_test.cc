// Arithmetic that a kernel does in its own way. Divisions and roots must be IEEE's to the last bit.
#include <array>
#include <bit>
#include <cerrno>
#include <cfenv>
#include <cmath>
#include <functional>
#include <limits>
#include <random>
#include <utility>

#include "loops/loops.hpp"

// It stands for a function in a library that ferry did not build.
extern "C" void set_rounding_unseen(int mode);
asm(".pushsection .text; set_rounding_unseen: jmp fesetround@PLT; .popsection");

namespace ferry::test {
namespace {

using std::size_t;

template <class Real>
using Bits = std::conditional_t<sizeof(Real) == 8, std::uint64_t, std::uint32_t>;

/// One NaN is as good as another.
template <class Real>
std::uint64_t mixed(std::uint64_t hash, Real value) {
  return (hash ^ (std::isnan(value) ? 1 : std::bit_cast<Bits<Real>>(value))) * 0x9e3779b97f4a7c15 + 1;
}

/// Ordinary numbers first, so that some items meet nothing else; then hard significands with every exponent.
template <class Real>
std::vector<Real> operands() {
  using Limits = std::numeric_limits<Real>;
  std::mt19937_64 random(8);  // NOLINT(bugprone-random-generator-seed): repeatable
  const auto significand = [&] { return std::uniform_real_distribution<Real>(1, 2)(random); };
  std::vector<Real> all(2000);
  for (Real& value : all) value = std::ldexp(significand(), static_cast<int>(random() % 40) - 20);
  for (int exponent = Limits::min_exponent - Limits::digits; exponent < Limits::max_exponent; ++exponent) {
    for (const Real hard : {Real{1}, 1 + Limits::epsilon(), 2 - Limits::epsilon(), -significand()})
      all.push_back(std::ldexp(hard, exponent));
  }
  all.insert(all.end(), {0, -Real{0}, Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()});
  return all;
}

class Arithmetic : public LoopTest {
 protected:
  template <class Real>
  void expect_exact_results() {
    const std::vector<Real> values = operands<Real>();
    const size_t count = values.size();
    const size_t step = count / 97;
    const auto for_partners = [&](const auto& operations) {
      expect_serial_results(count, [&](size_t i) {
        std::uint64_t hash = 0;
        for (size_t k = i % step; k < count; k += step) {
          for (const Real result : operations(values[i], values[k])) hash = mixed(hash, result);
        }
        return hash;
      });
    };
    // Few at once, since one that is refused hides the others.
    for_partners([](Real fixed, Real x) { return std::array{x / fixed}; });
    for_partners([](Real fixed, Real x) { return std::array{1 / x, fixed / (x * 2)}; });
    for_partners(
        [](Real fixed, Real x) { return std::array{std::sqrt(x), std::sqrt(std::fabs(x * fixed))}; });
    for_partners([](Real fixed, Real x) {
      const Real root = std::sqrt(std::fabs(x));
      return std::array{root * 3, fixed / (root * x), x != 0 ? fixed / x : root};
    });
  }
};
FERRY_ON_EVERY_DEVICE(Arithmetic);

TEST_P(Arithmetic, DoublesAreDividedAndRootedExactly) { expect_exact_results<double>(); }
TEST_P(Arithmetic, FloatsAreDividedAndRootedExactly) { expect_exact_results<float>(); }

TEST_P(Arithmetic, AQuotientThatIndexesIsRightBeforeItIsUsed) {
  const std::vector<double> divisors{1e-310, 2e-310, 4e-310, 8e-310};
  const std::vector<double> table{1, 4, 9, 16, 25, 36, 49, 64, 81};
  expect_serial_results(4, [&](size_t i) {
    double sum = 0;
    for (const double divisor : divisors)
      sum += std::sqrt(table[static_cast<size_t>(divisors[i] / divisor)]) / 4;
    return sum;
  });
}

TEST_P(Arithmetic, ShortsAreGatheredFromAnyAddress) {
  std::vector<unsigned char> bytes(70'000);
  for (size_t k = 0; k < bytes.size(); ++k) bytes[k] = 37 * k + 11;
  expect_serial_results(1000, [&](size_t i) {
    unsigned value = *reinterpret_cast<const std::uint16_t*>(&bytes[(i * 2654435761 >> 7) % 65536]);
    for (int round = 0; round < 8; ++round) value = value * value + (value >> 3);
    return value;
  });
}

TEST_P(Arithmetic, ErrnoMayBeReadBehindAnIndirectCall) {
  const std::function<int()> take_error = [] { return std::exchange(errno, 0); };
  expect_serial_results(100, [&](size_t i) {
    take_error();
    const double power = std::exp(10 * static_cast<double>(i));
    if (take_error() != 0) return -1;
    return std::ilogb(power);  // a GPU may differ in the last bit
  });
}

/// A GPU refuses these.
class Environment : public LoopTest {};
FERRY_ON_DEVICES(Environment, "cpu");

TEST_P(Environment, MathematicsFollowsTheRoundingMode) {
  expect_serial_results(100, [](size_t i) {
    const double half = static_cast<double>(i) + 0.5;
    std::fesetround(FE_UPWARD);
    const long above = std::lrint(half);
    std::fesetround(FE_DOWNWARD);
    const long below = std::lrint(half);
    std::fesetround(FE_TONEAREST);
    return above - below;
  });
}

TEST_P(Environment, CodeWithoutIRMaySetTheRoundingMode) {
  expect_serial_results(100, [](size_t i) {
    const double half = static_cast<double>(i) + 0.5;
    set_rounding_unseen(FE_UPWARD);
    const long above = std::lrint(half);
    set_rounding_unseen(FE_DOWNWARD);
    const long below = std::lrint(half);
    set_rounding_unseen(FE_TONEAREST);
    return above - below;
  });
}

TEST_P(Environment, MathematicsRaisesItsFlags) {
  expect_serial_results(100, [](size_t i) {
    std::feclearexcept(FE_ALL_EXCEPT);
    const double power = std::exp(10 * static_cast<double>(i));
    if (std::fetestexcept(FE_OVERFLOW) != 0) return -1;
    return std::ilogb(power);  // libmvec may differ in the last bit
  });
}

TEST_P(Arithmetic, SinesAndCosinesOfOneAngleKeepTheirPlaces) {
  std::vector<std::array<double, 4>> results(100);
  const auto work = [](size_t i) {
    const double angle = 1e3 * static_cast<double>(i * i * i) + 0.5;
    const double cosine = std::cos(angle);
    return std::array{cosine, std::sin(angle), std::sin(cosine), std::cos(cosine)};
  };
  ferry::for_each(results.size(), [&](size_t i) { results[i] = work(i); }, options);
  for (size_t i = 0; i < results.size(); ++i)
    EXPECT_THAT(results[i], testing::Pointwise(testing::DoubleNear(1e-15), work(i)));
}

}  // namespace
}  // namespace ferry::test
