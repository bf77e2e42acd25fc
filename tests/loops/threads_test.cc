// How the CPU's threads share a loop.
#include <cfenv>
#include <stdexcept>
#include <thread>

#include "loops/loops.hpp"

namespace ferry::test {
namespace {

using std::size_t;
using testing::Each;

const Options on_cpu{.device = Device::cpu};

TEST(Threads, RunEachItemOnceWhileHelpersComeAndGo) {
  constexpr int launches = 300;
  const auto count_visits = [](size_t items) {
    std::vector<int> visits(items);
    for (int launch = 0; launch < launches; ++launch) {
      for_each(items, [&](size_t i) { ++visits[i]; }, on_cpu);
      if (launch % 3 == 0) std::this_thread::sleep_for(std::chrono::microseconds(launch));
    }
    EXPECT_THAT(visits, Each(launches));
  };
  const std::jthread other(count_visits, 300'007);
  count_visits(500'001);
}

TEST(Threads, RoundAsTheCallerDoes) {
  const std::vector<double> ones(1 << 20, 1);
  std::vector<double> thirds(ones.size());
  for (const auto [mode, third] :
       {std::pair{FE_UPWARD, 0x1.5555555555556p-2}, {FE_TONEAREST, 0x1.5555555555555p-2}}) {
    std::fesetround(mode);
    for (int launch = 0; launch < 5; ++launch)
      for_each(ones.size(), [&](size_t i) { thirds[i] = ones[i] / 3; }, on_cpu);
    std::fesetround(FE_TONEAREST);
    EXPECT_THAT(thirds, Each(third));
  }
}

TEST(Threads, GoOnWorkingAfterAnException) {
  std::vector<size_t> results(1 << 20);
  const auto run = [&](size_t failing) {
    for_each(
        results.size(),
        [&](size_t i) {
          if (i == failing) throw std::range_error("failed");
          results[i] = failing;
        },
        on_cpu);
  };
  for (const size_t failing : {size_t{0}, results.size() / 2, results.size() - 1}) {
    EXPECT_THROW(run(failing), std::range_error);
    run(failing + results.size());
    EXPECT_THAT(results, Each(failing + results.size()));
  }
}

}  // namespace
}  // namespace ferry::test
