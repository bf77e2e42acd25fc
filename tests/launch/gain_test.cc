// When an OpenMP loop gives way to the program's own code, by pretended times.
#include "runtime/openmp/gain.hpp"

#include <gmock/gmock.h>

#include <thread>

#include "runtime/memory/admission.hpp"

namespace ferry::runtime::openmp {
namespace {

class Gains : public testing::Test {
 protected:
  void launch(int times, std::uint64_t iterations, double seconds, DeviceName device = DeviceName::cpu) {
    while (times-- > 0)
      gain.note_launch(loop, {iterations, 4, false, false},
                       {iterations, device, lanes, seconds, rounds_as_native});
  }

  /// The second thread has all the work.
  void run_in_team(std::uint64_t iterations, int milliseconds = 0) {
    ASSERT_TRUE(gain.leaves_to_team(iterations));
    gain.note_run_by_team(iterations, true);
    Gain::end_any_trial();
    std::jthread([&] {
      gain.note_run_by_team(iterations, false);
      std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
      Gain::end_any_trial();
    });
  }

  abi::openmp::Loop loop{.traits = abi::openmp::trait::is_light};
  unsigned lanes = 8;
  bool rounds_as_native = true;
  Gain gain;
};

TEST_F(Gains, ATinyLoopNeedsNoTeamUpToTheLengthSeen) {
  launch(2, 500, 1e-6);
  EXPECT_TRUE(gain.leaves_to_one_thread(500));
  EXPECT_FALSE(gain.leaves_to_one_thread(501));
  EXPECT_FALSE(gain.wants_team());
}

TEST_F(Gains, ALoopWithCallsIsNeverLeftToOneThread) {
  loop.traits = 0;
  launch(100, 500, 1e-6);
  EXPECT_FALSE(gain.leaves_to_one_thread(1));
}

TEST_F(Gains, ABriefLoopGoesToItsTeamUnlessMostOfItsLaunchesAreTiny) {
  for (int step = 0; step < 50; ++step) launch(2, 500, 1e-6), launch(1, 50'000, 10e-6);
  EXPECT_FALSE(gain.wants_team());
  launch(10, 50'000, 10e-6);
  EXPECT_TRUE(gain.wants_team());
  EXPECT_TRUE(gain.leaves_to_team(50'000));
  EXPECT_FALSE(gain.leaves_to_team(50'001));
}

TEST_F(Gains, LanesPutOffTheTrialOfALongerLoop) {
  launch(20, 1'000'000, 500e-6);
  EXPECT_FALSE(gain.wants_team());
  lanes = 1;
  launch(1, 1'000'000, 500e-6);
  EXPECT_TRUE(gain.wants_team());
}

TEST_F(Gains, ALostTrialKeepsTheKernelForGood) {
  launch(10, 50'000, 10e-6);
  run_in_team(100, 2);  // too short to tell
  run_in_team(50'000, 2);
  launch(100, 50'000, 10e-6);
  EXPECT_FALSE(gain.wants_team());
}

TEST_F(Gains, ASampleThatHasGrownOrRanOnAGpuBringsTheKernelBack) {
  const auto sample = [&](double seconds, DeviceName device) {
    launch(10, 50'000, 10e-6);
    for (unsigned run = 0; run < runs_for_sample; ++run) run_in_team(100);
    EXPECT_FALSE(gain.leaves_to_team(100));
    EXPECT_TRUE(gain.is_sample(100));
    launch(1, 100, seconds, device);
    return gain.wants_team();
  };
  EXPECT_TRUE(sample(12e-6, DeviceName::cpu));
  EXPECT_FALSE(sample(1e-3, DeviceName::cpu));
  EXPECT_FALSE(sample(3e-6, DeviceName::gpu));
}

TEST_F(Gains, ALoopIsLaunchedAgainOnceAnotherHasUsedAGpu) {
  launch(10, 50'000, 10e-6);
  next_launch_number();
  EXPECT_FALSE(gain.wants_team());
  launch(1, 50'000, 10e-6);
  EXPECT_TRUE(gain.wants_team());
}

TEST_F(Gains, AFewHeavyItemsGoToTheTeamAtOnceWhateverOtherLoopsDo) {
  loop.traits = 0;
  launch(2, 22, 1);
  for (unsigned run = 0; run < 2 * runs_for_sample; ++run) run_in_team(22), next_launch_number();
  EXPECT_TRUE(gain.wants_team());
}

TEST_F(Gains, AKernelThatRoundsOtherwiseIsKept) {
  rounds_as_native = false;
  launch(100, 500, 1e-6);
  launch(100, 50'000, 10e-6);
  EXPECT_FALSE(gain.leaves_to_one_thread(1) || gain.wants_team());
}

}  // namespace
}  // namespace ferry::runtime::openmp
