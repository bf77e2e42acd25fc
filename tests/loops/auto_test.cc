// What `auto` does when there is a GPU to choose.
#include <unistd.h>

#include <cmath>

#include "loops/loops.hpp"

namespace ferry::test {
namespace {

using std::size_t;

class Auto : public LoopTest {
 protected:
  /// Launches until `is_settled` holds of the report.
  template <class Work>
  void launch_until(const Work& work, const auto& is_settled) {
    std::vector<double> results(1 << 18);
    for (int launch = 0; launch < 500 && (launch == 0 || !is_settled(last_report())); ++launch) {
      for_each(results.size(), [&](size_t i) { results[i] = work(i); }, {.device = "auto"});
      ASSERT_NEAR(results.back(), work(results.size() - 1), 1e-9);
    }
    EXPECT_TRUE(is_settled(last_report())) << last_report().reason;
  }
};
FERRY_ON_DEVICES(Auto, "gpu");

double long_sum(size_t i) {
  double sum = 0;
  for (int k = 0; k < 1000; ++k) sum += std::sin(static_cast<double>(i + k));
  return sum;
}

TEST_P(Auto, MovesAHeavyLoopToTheGpu) {
  launch_until([](size_t i) { return long_sum(i); },
               [](const Report& last) { return last.device.kind == Device::gpu; });
}

TEST_P(Auto, RerunsOnTheCpuAndSaysSoOnce) {
  const auto work = [](size_t i) { return long_sum(i) + (i == (1 << 18) - 1 && getppid() > 0 ? 1 : 0); };
  const auto is_refused = [](const Report& last) { return last.reason == "the GPU cannot run this loop"; };
  testing::internal::CaptureStderr();
  launch_until(work, is_refused);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("getppid"));
  testing::internal::CaptureStderr();
  launch_until(work, is_refused);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

}  // namespace
}  // namespace ferry::test
