#include "runtime/gpu/transaction/slices.hpp"

#include <gmock/gmock.h>

#include <utility>

namespace ferry::runtime {
namespace {

TEST(Slices, CoverTheItemsInOrderAndNoneTakesLong) {
  // Items get thirty times as slow half way.
  const auto seconds_until = [](std::uint64_t item) {
    return 1e-6 * item + (item > 5'000'000 ? 29e-6 * (item - 5'000'000) : 0);
  };
  Slices slices;
  std::uint64_t next = 0;
  unsigned kernels = 0;
  const double total = slices.run({0, 10'000'000}, 1000, [&](abi::Items slice) {
    EXPECT_EQ(slice.first, std::exchange(next, slice.end));
    EXPECT_GE(slice.end - slice.first, 1000);
    const double seconds = seconds_until(slice.end) - seconds_until(slice.first);
    EXPECT_LT(seconds, 2);
    return ++kernels, seconds;
  });
  EXPECT_EQ(next, 10'000'000);
  EXPECT_NEAR(total, 155, 1e-6);
  EXPECT_LT(kernels, 4000);
  EXPECT_TRUE(slices.is_one(1000));
  EXPECT_FALSE(slices.is_one(10'000));
}

}  // namespace
}  // namespace ferry::runtime
