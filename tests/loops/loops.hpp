#pragma once

#include <ferry/ferry.hpp>
#include <sys/mman.h>

#include <algorithm>
#include <span>
#include <vector>

#include "common/devices.hpp"

namespace ferry::test {

/// A copy in memory that no launch has met. A vector's may be that of an earlier one, which stayed on a
/// device.
template <class T>
class FreshPages : public std::span<T> {
 public:
  explicit FreshPages(const std::vector<T>& values)
      : std::span<T>(static_cast<T*>(mmap(nullptr, values.size() * sizeof(T), PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
                     values.size()) {
    std::ranges::copy(values, this->begin());
  }
  FreshPages(const FreshPages&) = delete;
  FreshPages& operator=(const FreshPages&) = delete;
  ~FreshPages() { munmap(this->data(), this->size_bytes()); }
};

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
