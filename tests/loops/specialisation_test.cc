// What a kernel assumes of the object graph, and what happens when that changes. Checked by counters.
#include <cstdlib>
#include <functional>
#include <memory>

#include "loops/loops.hpp"

namespace ferry::test {
namespace {

using std::size_t;
using std::placeholders::_1;
using testing::ElementsAre;

class Specialisation : public LoopTest {
 protected:
  void SetUp() override {
    LoopTest::SetUp();
    setenv("FERRY_CACHE", "off", 1);
  }
};
FERRY_ON_EVERY_DEVICE(Specialisation);

struct Curve {
  virtual ~Curve() = default;
  virtual double at(double x) const = 0;
};
struct Straight : Curve {
  double slope = 2;
  double at(double x) const override { return slope * x; }
};
struct Square : Curve {
  double at(double x) const override { return x * x; }
};

TEST_P(Specialisation, AFunctionThatCallsItselfIsNotUnrolledForEver) {
  std::function<long(int)> fibonacci = [&](int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); };
  expect_serial_results(16, [&](size_t i) { return fibonacci(static_cast<int>(i)); });
}

TEST_P(Specialisation, AShortListOfObjectsIsUnrolledUntilItKeepsChanging) {
  std::vector<std::unique_ptr<Curve>> curves;
  unsigned compilations = 0;
  for (int length = 1; length <= 8; ++length) {
    curves.push_back(length % 2 == 0 ? std::unique_ptr<Curve>(new Square) : std::make_unique<Straight>());
    expect_serial_results(100, [&](size_t i) {
      double total = 0;
      for (const auto& curve : curves) total = total / 2 + curve->at(static_cast<double>(i));
      return total;
    });
    if (length <= 3 && GetParam() != "cpu") EXPECT_EQ(report.note, "") << "nothing is left to check";
    if (length > 5) compilations += report.compilations;
  }
  EXPECT_EQ(compilations, 0);
}

double add(double x, double y) { return x + y; }
double subtract(double x, double y) { return x - y; }

TEST_P(Specialisation, ObjectsOfMixedTypesShareLanesAndANewTypeIsLearnt) {
  struct Cube : Curve {
    double at(double x) const override { return x * x * x; }
  };
  const Straight straight;
  const Square square;
  const Cube cube;
  std::vector<const Curve*> curves(3000, &straight);
  std::fill(curves.begin() + 2000, curves.end(), &square);
  const auto compilations_of_launch = [&] {
    expect_serial_results(curves.size(), [&](size_t i) {
      double total = 0;
      for (size_t k = 0; k < curves.size() / 100; ++k) total += curves[i]->at(static_cast<double>(i + k));
      return total;
    });
    if (GetParam() == "cpu") EXPECT_GT(report.lanes, 1) << report.note;
    return report.compilations;
  };
  const unsigned at_first = compilations_of_launch();
  if (GetParam() == "cpu") EXPECT_EQ(at_first, 1) << "a sample of the items shows both types";
  EXPECT_EQ(compilations_of_launch(), 0);
  curves[1234] = &cube;
  if (compilations_of_launch() == 0) EXPECT_NE(GetParam(), "cpu");
  EXPECT_EQ(compilations_of_launch(), 0);
}

TEST_P(Specialisation, ALoopThatTurnsLongStillRunsEachItemOnce) {
  std::vector<double> totals(500);
  std::vector<int> turns{1};
  const auto launch = [&] {
    ferry::for_each(
        totals.size(),
        [&](size_t i) {
          for (int k = 0; k < turns[0]; ++k) totals[i] += 1;
        },
        options);
  };
  const int short_launches = GetParam() == "cpu" ? 200 : 1;
  for (int count = 0; count < short_launches; ++count) launch();
  turns[0] = 5000;
  launch();
  EXPECT_THAT(totals, testing::Each(5000 + short_launches));
}

TEST_P(Specialisation, NumbersAndAddressesCompileNothingButTypesDo) {
  std::function<double(double)> shift = std::bind(add, _1, 1.0);
  std::unique_ptr<Curve> curve = std::make_unique<Straight>();
  const auto compilations_of_launch = [&] {
    expect_serial_results(1000, [&](size_t i) { return curve->at(shift(static_cast<double>(i))); });
    EXPECT_EQ(report.rounds, 1);
    if (GetParam() == "cpu") EXPECT_GT(report.lanes, 1) << report.note;
    return report.compilations;
  };
  EXPECT_EQ(compilations_of_launch(), 1);
  EXPECT_EQ(compilations_of_launch(), 0);

  shift = std::bind(add, _1, 5.0);
  EXPECT_EQ(compilations_of_launch(), 0) << "a new bound value";
  auto steeper = std::make_unique<Straight>();
  steeper->slope = 3;
  curve = std::move(steeper);
  EXPECT_EQ(compilations_of_launch(), 0) << "a new address";

  curve = std::make_unique<Square>();
  EXPECT_EQ(compilations_of_launch(), 1) << "a new dynamic type";
  shift = std::bind(subtract, _1, 5.0);
  EXPECT_EQ(compilations_of_launch(), 1) << "a new target";
  shift = std::bind(add, _1, 2.0);
  curve = std::make_unique<Straight>();
  EXPECT_EQ(compilations_of_launch(), 0) << "the first kernel again";
}

TEST_P(Specialisation, ARepeatedLaunchTakesOneRound) {
  std::vector<std::unique_ptr<Curve>> curves(300);
  for (size_t k = 0; k < curves.size(); ++k) {
    curves[k] = k % 2 == 0 ? std::unique_ptr<Curve>(new Straight) : std::make_unique<Square>();
  }
  const std::vector<double> far(1 << 20, 3);
  const auto launch = [&] {
    expect_serial_results(curves.size(),
                          [&](size_t i) { return curves[i]->at(far[i * i * 7919 % far.size()]); });
  };
  launch();
  if (GetParam() != "cpu") EXPECT_GT(report.rounds, 1);
  launch();
  EXPECT_EQ(report.rounds, 1);
  EXPECT_EQ(report.compilations, 0);
}

struct Holder {
  long* target;
};

/// The one item redirects `written` and then goes through `read`, which may be the same holder.
[[gnu::noinline]] void redirect(Holder* written, const Holder* read, long* to, size_t scatter,
                                const Options& options) {
  ferry::for_each(
      1,
      [=](size_t i) {
        written[i * scatter].target = to;
        *read->target += 1;
      },
      options);
}

TEST_P(Specialisation, APointerThatTheLoopOverwritesIsReadAgain) {
  long old_target = 0;
  long new_target = 0;
  Holder first{&old_target};
  Holder second{&old_target};
  redirect(&first, &second, &new_target, 1, options);
  redirect(&second, &second, &new_target, 1, options);
  EXPECT_THAT((std::array{old_target, new_target}), ElementsAre(1, 1));
}

[[gnu::noinline]] void store_then_read(long* written, const long* read, long* seen, const Options& options) {
  ferry::for_each(
      1,
      [=](size_t i) {
        written[i] = 42;
        seen[i] = *read;
      },
      options);
}

TEST_P(Specialisation, AnArrayThatOverlapsAnInputOnlyInALaterLaunch) {
  long apart = 0;
  long input = 7;
  long seen = 0;
  store_then_read(&apart, &input, &seen, options);
  EXPECT_EQ(seen, 7);
  store_then_read(&input, &input, &seen, options);
  EXPECT_EQ(seen, 42);
}

TEST_P(Specialisation, AnObjectThatTheLoopRebuildsAsAnotherType) {
  alignas(Straight) std::array<std::byte, sizeof(Straight)> space{};
  Curve* curve = new (space.data()) Straight;
  std::vector<void*> places{space.data()};
  double value = 0;
  ferry::for_each(
      1,
      [&](size_t i) {
        new (places[i]) Square;
        value = std::launder(curve)->at(5);
      },
      options);
  EXPECT_EQ(value, 25);
}

TEST_P(Specialisation, ManyShapesOfGraphEndInOneGeneralKernel) {
  unsigned compilations = 0;
  std::array<double (*)(double, double), 5> steps{};
  for (unsigned shape = 0; shape < 24; ++shape) {
    for (size_t k = 0; k < steps.size(); ++k) steps[k] = (shape >> k & 1) != 0 ? add : subtract;
    expect_serial_results(8, [&](size_t i) {
      return steps[0](steps[1](steps[2](steps[3](steps[4](static_cast<double>(i), 1), 2), 4), 8), 16);
    });
    compilations += report.compilations;
  }
  EXPECT_LE(compilations, 19);
}

}  // namespace
}  // namespace ferry::test
