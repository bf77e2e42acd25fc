// When an OpenMP loop gives way to the program's own code, by pretended times.
#include "runtime/openmp/gain.hpp"

#include <gmock/gmock.h>

#include <thread>

namespace ferry::runtime::openmp {
namespace {

class Gains : public testing::Test {
 protected:
  void launch(int times, std::uint64_t iterations, double seconds, DeviceName device = DeviceName::cpu) {
    while (times-- > 0)
      gain.note_launch(loop, {iterations, 4, false, false},
                       {iterations, device, 8, seconds, rounds_as_native});
  }

  abi::openmp::Loop loop{.traits = abi::openmp::trait::is_light};
  bool rounds_as_native = true;
  Gain gain;
};

TEST_F(Gains, ATinyLoopNeedsNoTeamUpToTheLengthSeen) {
  launch(2, 500, 1e-6);
  EXPECT_TRUE(gain.is_tiny(500));
  EXPECT_FALSE(gain.is_tiny(501));
  EXPECT_FALSE(gain.wants_team());
}

TEST_F(Gains, ALoopWithCallsIsNeverLeftToOneThread) {
  loop.traits = 0;
  launch(100, 500, 1e-6);
  EXPECT_FALSE(gain.is_tiny(1));
}

TEST_F(Gains, ABriefLoopGoesToItsTeamUnlessMostOfItsLaunchesAreTiny) {
  for (int step = 0; step < 50; ++step) launch(2, 500, 1e-6), launch(1, 50'000, 10e-6);
  EXPECT_FALSE(gain.wants_team());
  launch(10, 50'000, 10e-6);
  EXPECT_TRUE(gain.wants_team());
  EXPECT_TRUE(gain.is_lacking(50'000));
  EXPECT_FALSE(gain.is_lacking(50'001));

  EXPECT_FALSE(gain.wants_team(true));
}

TEST_F(Gains, ASampleThatIsLongOrOnAGpuBringsTheKernelBack) {
  for (const auto& [seconds, device] : {std::pair{1e-3, DeviceName::cpu}, {3e-6, DeviceName::gpu}}) {
    launch(10, 50'000, 10e-6);
    ASSERT_TRUE(gain.is_lacking(50'000));
    launch(1, 50'000, seconds, device);
    EXPECT_FALSE(gain.is_lacking(50'000) || gain.wants_team());
  }
}

TEST_F(Gains, ABriefKernelThatWinsItsTrialsIsKept) {
  launch(20, 50'000, 10e-6);
  gain.begin_trial(50'000);
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  Gain::end_any_trial();
  launch(20, 50'000, 10e-6);
  EXPECT_FALSE(gain.is_lacking(50'000));
}

TEST_F(Gains, LongLoopsAndThoseThatRoundOtherwiseKeepTheirKernels) {
  launch(20, 1'000'000, 1e-3);
  rounds_as_native = false;
  launch(20, 500, 1e-6);
  launch(20, 50'000, 10e-6);
  EXPECT_FALSE(gain.is_tiny(1) || gain.is_lacking(1));
}

}  // namespace
}  // namespace ferry::runtime::openmp
