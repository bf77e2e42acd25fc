// ferry beside an application that uses the GPU's driver itself. Each test needs a process of its own.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "loops/loops.hpp"

namespace ferry::test {
namespace {

using std::size_t;
using testing::Each;

template <class... Arguments>
int call_driver(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), name))(arguments...);
}

class Driver : public LoopTest {
 protected:
  template <class Numbers>
  void add_one(Numbers& numbers) {
    for_each(numbers.size(), [&](size_t i) { ++numbers[i]; }, options);
  }

  static void take_primary_context() {
    void* context = nullptr;
    ASSERT_EQ(call_driver("cuInit", 0), 0);
    ASSERT_EQ(call_driver("cuDevicePrimaryCtxRetain", &context, 0), 0);
    ASSERT_EQ(call_driver("cuCtxSetCurrent", context), 0);
  }
};
FERRY_ON_DEVICES(Driver, "gpu");

TEST_P(Driver, AChildThatIsForkedAfterListingDevicesCanUseTheGpu) {
  ASSERT_FALSE(devices().empty());
  const pid_t child = fork();
  if (child == 0) {
    std::vector<int> numbers(100);
    add_one(numbers);
    _exit(numbers[99] == 1 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_P(Driver, ItsCopiesSeeAVectorThatWasOnTheDevice) {
  std::vector<int> numbers(1 << 20);
  std::vector<int> back(numbers.size());
  for (int launch = 0; launch < 3; ++launch) add_one(numbers);
  take_primary_context();
  add_one(numbers);
  std::uint64_t buffer = 0;
  const size_t bytes = numbers.size() * sizeof(int);
  ASSERT_EQ(call_driver("cuMemAlloc_v2", &buffer, bytes), 0);
  ASSERT_EQ(call_driver("cuMemcpyHtoD_v2", buffer, numbers.data(), bytes), 0);
  ASSERT_EQ(call_driver("cuMemcpyDtoH_v2", back.data(), buffer, bytes), 0);
  EXPECT_THAT(back, Each(4));
}

TEST_P(Driver, LaunchesLeaveAStreamCaptureWhole) {
  take_primary_context();
  void* stream = nullptr;
  std::uint64_t buffer = 0;
  ASSERT_EQ(call_driver("cuMemAlloc_v2", &buffer, size_t{4}), 0);
  ASSERT_EQ(call_driver("cuStreamCreate", &stream, 0), 0);
  constexpr int global_mode = 0;
  ASSERT_EQ(call_driver("cuStreamBeginCapture_v2", stream, global_mode), 0);
  ASSERT_EQ(call_driver("cuMemsetD8Async", buffer, 1, size_t{4}, stream), 0);
  for (const size_t size : {size_t{1000}, size_t{1} << 22}) {
    std::vector<int> numbers(size);
    Array<int> array(size);
    add_one(numbers);
    add_one(array);
    EXPECT_EQ(sum(size, [&](size_t i) { return numbers[i] + array[i]; }, options), 2 * size);
    EXPECT_EQ(map([](int number) { return -number; }, numbers, options).back(), -1);
  }
  void* graph = nullptr;
  EXPECT_EQ(call_driver("cuStreamEndCapture", stream, &graph), 0);
}

TEST_P(Driver, AResetLosesNoLaunchOfABurst) {
  Array<int> array(1000);
  for (int launch = 0; launch < 1003; ++launch) add_one(array);
  ASSERT_EQ(call_driver("cuDevicePrimaryCtxReset_v2", 0), 0);
  EXPECT_THAT(array.to_vector(), Each(1003));
}

TEST_P(Driver, LoopsAndArraysOutliveAReset) {
  std::vector<int> numbers(1 << 20);
  Array<int> array(1 << 20);
  for (int resets = 0; resets < 3; ++resets) {
    add_one(numbers);
    add_one(array);
    EXPECT_EQ(sum(array.size(), [&](size_t i) { return array[i]; }, options), (resets + 1) << 20);
    ASSERT_EQ(call_driver("cuDevicePrimaryCtxReset_v2", 0), 0);
    if (resets == 1) take_primary_context();
  }
  EXPECT_THAT(numbers, Each(3));
  EXPECT_THAT(array.to_vector(), Each(3));
}

}  // namespace
}  // namespace ferry::test
