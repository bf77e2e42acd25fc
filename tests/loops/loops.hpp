#pragma once

#include <ferry/ferry.hpp>

#include <vector>

#include "common/devices.hpp"

namespace ferry::test {

class LoopTest : public OnDevice {
 protected:
  /// Computes `work(i)` on the device, and expects what a serial loop gives.
  template <class Work>
  void expect_serial_results(std::size_t count, const Work& work) {
    using Result = decltype(work(0));
    std::vector<Result> results(count);
    ferry::for_each(count, [&](std::size_t i) { results[i] = work(i); }, options);
    report = last_report();
    std::vector<Result> serial(count);
    for (std::size_t i = 0; i < count; ++i) serial[i] = work(i);
    EXPECT_EQ(results, serial);
    EXPECT_THAT(report.note, testing::Not(testing::HasSubstr("the program's own code")));
  }

  Report report;
};

}  // namespace ferry::test
