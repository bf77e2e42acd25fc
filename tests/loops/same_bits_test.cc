// One loop over the same data gives the same bits, whichever kernel runs it and however each item is run.
#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <complex>
#include <memory>
#include <mutex>
#include <optional>

#include "loops/loops.hpp"

namespace ferry::test {
namespace {

using std::size_t;

const Options on_cpu{.device = Device::cpu};

double mixture(double x) {
  const std::complex<double> z(x, 1 / (x + 3));
  return std::sin(x) * std::tanh(x) + std::log(x + 1) + std::exp(static_cast<float>(x)) +
         std::abs(std::sqrt(z));
}

struct Model {
  virtual double at(double x) const { return x; }
  virtual double exponent() const { return 2; }
  virtual double angle() const { return 1; }
};
struct Rare : Model {
  double at(double x) const override { return mixture(x); }
  double exponent() const override { return 0.5; }
  double angle() const override { return 0.7; }
};

template <class Work>
std::vector<double> results_of(size_t count, const Work& work) {
  std::vector<double> results(count);
  for_each(count, [&](size_t i) { results[i] = work(i); }, on_cpu);
  return results;
}

double input(size_t i) { return static_cast<double>(i % 1000) * 0.0037; }

TEST(SameBits, InLanesAndInScalarCode) {
  const std::vector<double> in_lanes = results_of(1000, [](size_t i) { return mixture(input(i)); });
  EXPECT_GT(last_report().lanes, 1);
  std::mutex mutex;
  EXPECT_TRUE(in_lanes == results_of(1000, [&](size_t i) {
                const std::scoped_lock lock(mutex);
                return mixture(input(i));
              }));
  EXPECT_EQ(last_report().lanes, 1);
  EXPECT_TRUE(in_lanes == results_of(1000, [](size_t i) {
                errno = 0;
                const double result = mixture(input(i));
                return result + errno;
              }));
  for (size_t k = 0; k < 1000; k += 7)
    EXPECT_EQ(results_of(3, [&](size_t) { return mixture(input(k)); })[0], in_lanes[k]);
}

TEST(SameBits, BeforeAndAfterATargetIsLearnt) {
  const Model usual;
  const Rare rare;
  std::vector<const Model*> models(200'000, &usual);
  std::fill_n(&models[70'001], 200, &rare);
  const std::vector<double> direct = results_of(1000, [](size_t i) { return mixture(input(i)); });
  for (int launch = 0; launch < 2; ++launch) {
    const std::vector<double> results =
        results_of(models.size(), [&](size_t i) { return models[i]->at(input(i)); });
    EXPECT_TRUE(std::equal(&results[70'001], &results[70'201], &direct[1]));
  }
}

TEST(SameBits, ThroughAPointerIntoLibm) {
  std::vector<double (*)(double)> functions(200'000, [](double x) { return x; });
  std::fill_n(&functions[70'001], 200, static_cast<double (*)(double)>(std::exp));
  const std::vector<double> direct = results_of(1000, [](size_t i) { return std::exp(input(i)); });
  const std::vector<double> results =
      results_of(functions.size(), [&](size_t i) { return functions[i](input(i)); });
  EXPECT_TRUE(std::equal(&results[70'001], &results[70'201], &direct[1]));
}

TEST(SameBits, WhetherOrNotAKernelKnowsAConstant) {
  const Model usual;
  const Rare rare;
  const auto work = [](const Model& model, size_t i) {
    return std::pow(input(i), model.exponent()) + std::exp(model.angle());
  };
  std::vector<const Model*> models(2000, &usual);
  std::fill_n(&models[1000], 1000, &rare);
  const std::vector<double> mixed = results_of(2000, [&](size_t i) { return work(*models[i], i); });
  for (const size_t first : {0, 1000}) {
    const Model* model = models[first];
    const std::vector<double> alone = results_of(1000, [&](size_t i) { return work(*model, i); });
    EXPECT_TRUE(std::equal(alone.begin(), alone.end(), &mixed[first]));
  }
}

TEST(SameBits, BeforeAndAfterAStaticIsInitialised) {
  double scale = 1;
  const auto work = [&](size_t i) {
    static const double offset = scale / 4;
    return mixture(input(i) + offset) * std::exp(scale);
  };
  const std::vector<double> first = results_of(1000, work);
  EXPECT_TRUE(first == results_of(1000, work));
}

TEST(SameBits, InTheSignOfTheGreaterZero) {
  const std::vector<double> zeros{0.0, 0.0, -0.0, -0.0};
  const auto work = [&](size_t i) {
    return std::copysign(1, std::fmax(zeros[i % 4], zeros[(i + 1) % 4])) + std::sin(input(i)) +
           std::copysign(2, std::fmin(zeros[i % 4], zeros[(i + 1) % 4]));
  };
  std::mutex mutex;
  EXPECT_EQ(results_of(8, work), results_of(8, [&](size_t i) {
              const std::scoped_lock lock(mutex);
              return work(i);
            }));
}

TEST(ExactValues, AreKeptForPowersOfTenAndCubes) {
  std::vector<double> powers{1};
  while (powers.size() <= 22) powers.push_back(10 * powers.back());
  const auto is_right = [&](size_t i) {
    const auto whole = static_cast<double>(i);
    const auto single = static_cast<float>(i % 11);
    return std::log10(powers[i]) == whole && std::log10(1 / powers[i]) == -whole &&
           exp10(whole) == powers[i] && std::log10(static_cast<float>(powers[i % 11])) == single &&
           exp10f(single) == powers[i % 11] && std::cbrt(whole * whole * whole) == whole &&
           std::cbrt(-single * single * single) == -single;
  };
  EXPECT_THAT(results_of(powers.size(), is_right), testing::Each(1));
}

TEST(Lanes, LoseNoCountOfASharedPointer) {
  const std::vector<std::shared_ptr<int>> models{std::make_shared<int>(1), std::make_shared<int>(2)};
  std::vector<std::optional<std::shared_ptr<int>>> chosen(16);
  std::vector<double> sums(chosen.size());
  const auto body = [&](size_t i) {
    if (!chosen[i]) chosen[i].emplace(models[i % 2]);
    auto sum = static_cast<double>(i);
    for (int k = 0; k < 100; ++k) sum = sum * 0.999 + 1;
    sums[i] = sum;
  };
  for_each(chosen.size(), body, {.device = Device::cpu, .threads = 1});
  EXPECT_EQ(models[0].use_count(), 9);
}

using Generators = LoopTest;
FERRY_ON_EVERY_DEVICE(Generators);

TEST_P(Generators, RandRGivesTheCLibrarysStreamInLanes) {
  expect_serial_results(1000, [](size_t i) {
    auto seed = static_cast<unsigned>(i);
    long total = 0;
    for (int draw = 0; draw < 50; ++draw) total += rand_r(&seed);
    return total;
  });
  if (GetParam() == "cpu") EXPECT_GT(report.lanes, 1);
}

}  // namespace
}  // namespace ferry::test
