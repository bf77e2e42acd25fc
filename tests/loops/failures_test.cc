// A failure is a clear error, changes nothing, and leaves the device fit for the next launch.
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <thread>

#include "loops/loops.hpp"

namespace ferry::test {
namespace {

using std::size_t;
using testing::AllOf;
using testing::Each;
using testing::HasSubstr;

class Exceptions : public LoopTest {};
FERRY_ON_EVERY_DEVICE(Exceptions);

class GpuFailures : public LoopTest {
 protected:
  void TearDown() override {
    if (!IsSkipped()) expect_serial_results(100, [](size_t i) { return i * i; });
  }

  /// The error of a loop that marks each item and then does `work`. No mark may reach the host.
  template <class Work>
  std::string failure_of(const Work& work) {
    std::vector<int> marks(1000);
    const std::string message =
        error_of([&] { ferry::for_each(marks.size(), [&](size_t i) { marks[i] = 1, work(i); }, options); });
    EXPECT_THAT(marks, Each(0));
    return message;
  }
};
FERRY_ON_GPUS(GpuFailures);

std::string line(int number) { return "failures_test.cc:" + std::to_string(number); }

TEST_P(Exceptions, ReachTheCallerAsThemselvesWithTheItemsWrites) {
  struct Rejected {
    size_t item;
  };
  std::vector<int> status(5000);
  try {
    ferry::for_each(
        status.size(),
        [&](size_t i) {
          status[i] = 3;
          if (i == 4321) throw Rejected{i};
        },
        options);
    FAIL() << "nothing was thrown";
  } catch (const Rejected& rejected) {
    EXPECT_EQ(rejected.item, 4321);
    EXPECT_EQ(status[4321], 3);
  }
  expect_serial_results(100, [](size_t i) { return i * i; });
}

TEST_P(GpuFailures, AWildPointerNamesItemAddressAndLine) {
  long valid = 0;
  std::vector<long*> pointers(1000, &valid);
  std::vector<long> seen(1000);
  for (const std::uintptr_t wild : {0x0UL, 0x7770UL, 0xdead0000dead0000UL}) {
    pointers[617] = reinterpret_cast<long*>(wild);
    const int here = __LINE__ + 1;
    const std::string message = failure_of([&](size_t i) { seen[i] = *pointers[i]; });
    EXPECT_THAT(message, AllOf(HasSubstr(line(here)), HasSubstr("item 617"),
                               HasSubstr((std::ostringstream() << "0x" << std::hex << wild).str())));
  }
}

TEST_P(GpuFailures, AStoreToAReadOnlyPage) {
  auto* fixed = static_cast<int*>(mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  EXPECT_THAT(failure_of([&](size_t i) { fixed[i] = 1; }), HasSubstr("read-only"));
  munmap(fixed, 4096);
}

TEST_P(GpuFailures, ACallThroughANullPointer) {
  std::vector<void (*)()> calls(1000, [] {});
  calls[5] = nullptr;
  EXPECT_THAT(failure_of([&](size_t i) { calls[i](); }), HasSubstr("item 5 calls the invalid address 0x0"));
}

TEST_P(GpuFailures, AnIntegerDivisionThatX86WouldTrap) {
  std::vector<int> divisors(1000, 3);
  divisors[40] = divisors[700] = 0;
  EXPECT_THAT(failure_of([&](size_t i) { divisors[i] = 12 / divisors[i]; }),
              HasSubstr("item 40 divides an integer by zero"));
}

struct Sensor {
  virtual ~Sensor() = default;
  virtual int read() const { return 1; }
};

constexpr int line_of_fopen = __LINE__ + 2;
struct FileSensor : Sensor {
  int read() const override { return std::fopen("/dev/null", "r") != nullptr ? 2 : 0; }
};

TEST_P(GpuFailures, InputBlocksOnlyTheRunThatReachesIt) {
  const Sensor plain;
  const FileSensor from_file;
  std::vector<const Sensor*> sensors(1000, &plain);
  std::vector<int> readings(1000);
  const auto read = [&](size_t i) { readings[i] = sensors[i]->read(); };
  sensors[9] = &from_file;
  EXPECT_THAT(failure_of(read), AllOf(HasSubstr(line(line_of_fopen)), HasSubstr("fopen"),
                                      HasSubstr("FileSensor::read"), HasSubstr("cpu device")));

  sensors[9] = &plain;
  ferry::for_each(readings.size(), read, options);
  EXPECT_THAT(readings, Each(1));
}

[[gnu::noinline]] long descend(long depth) {
  return depth == 0 ? 1 : (descend(depth - 1) * 3 + depth) % 1009;
}

/// Each call takes a little over a kilobyte.
[[gnu::noinline]] long descend_widely(long depth) {
  std::array<volatile char, 1024> frame;
  frame[depth % 1024] = static_cast<char>(depth);
  return depth == 0 ? 1 : descend_widely(depth - 1) + frame[depth % 1024];
}

TEST_P(GpuFailures, RecursionWithinWhatTheCardCanGiveIsNoFailure) {
  std::vector<long> results(4);
  for_each(results.size(), [&](size_t i) { results[i] = descend_widely(i == 3 ? 256 : 2); }, options);
  EXPECT_THAT(results, testing::ElementsAre(4, 4, 4, descend_widely(256)));
}

TEST_P(GpuFailures, RecursionBeyondAnyStack) {
  std::vector<long> results(1000);
  EXPECT_THAT(failure_of([&](size_t i) { results[i] = descend(i == 3 ? 100000000 : 2); }),
              HasSubstr("recursion"));
}

TEST_P(GpuFailures, AnAllocationBeyondTheDevice) {
  std::vector<void*> blocks(1000);
  EXPECT_THAT(failure_of([&](size_t i) { blocks[i] = std::malloc(size_t{1} << (i == 2 ? 45 : 4)); }),
              HasSubstr("item 2 allocates more memory than the GPU has"));
}

TEST_P(GpuFailures, DataBeyondTheDevice) {
  constexpr size_t size = size_t{1} << 39;
  void* huge =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(huge, MAP_FAILED);
  EXPECT_THAT(failure_of([&](size_t i) { std::memset(huge, 1, i == 7 ? size : 0); }),
              AllOf(HasSubstr("the GPU has no memory"), HasSubstr("cpu device")));
  munmap(huge, size);
}

TEST_P(GpuFailures, AnErrorThatTheHostDoesNotMeetGivesItsLine) {
  std::atomic<int> arrivals = 0;
  const int here = __LINE__ + 2;
  const auto work = [&](size_t) {
    if (++arrivals == 500) std::abort();
  };
  EXPECT_THAT(error_of([&] { ferry::for_each(1000, work, options); }),
              AllOf(HasSubstr(line(here)), HasSubstr("not when the host ran it alone")));
  EXPECT_EQ(arrivals, 1);
}

TEST_P(GpuFailures, NothingIsFreedOrPrintedAndALockHoldsNobodyUp) {
  std::vector<std::unique_ptr<size_t>> blocks(1000);
  for (auto& block : blocks) block = std::make_unique<size_t>(42);
  std::vector<size_t> valid(1);
  std::vector<size_t*> targets(1000, valid.data());
  targets[300] = nullptr;
  std::atomic_flag busy;
  testing::internal::CaptureStdout();
  const std::string message = failure_of([&](size_t i) {
    blocks[i].reset();
    std::puts("freed");
    while (busy.test_and_set()) {
    }
    *targets[i] = i;
    busy.clear();
  });
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
  EXPECT_THAT(message, HasSubstr("item 300 uses the invalid address"));
  EXPECT_THAT(blocks, Each(testing::Pointee(42)));
  EXPECT_FALSE(busy.test());
}

TEST_P(GpuFailures, AnAtomicThatAHostThreadChangesLosesNoUpdate) {
  std::atomic<size_t> shared = 0;
  size_t by_host = 0;
  std::string message;
  {
    const std::jthread host([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::microseconds(20)))
        ++shared, ++by_host;
    });
    message = error_of([&] { ferry::for_each(100000, [&](size_t) { ++shared; }, options); });
  }
  // The loop succeeds only if a whole round fits between two of the host's updates.
  const bool refused = message.find("a host thread both change the atomic") != std::string::npos;
  EXPECT_EQ(shared, by_host + (refused ? 0 : 100000)) << message;
}

TEST_P(GpuFailures, MemoryThatBelongsToHardware) {
  std::ifstream maps("/proc/self/maps");
  std::string mapping;
  while (std::getline(maps, mapping) && !mapping.ends_with("[vvar]")) {
  }
  if (!maps) GTEST_SKIP() << "this kernel maps no clock into processes";
  const auto* clock = reinterpret_cast<const volatile char*>(std::stoul(mapping, nullptr, 16));
  std::vector<char> seen(1000);
  EXPECT_THAT(failure_of([&](size_t i) { seen[i] = clock[i]; }), HasSubstr("belongs to a device"));
}

TEST_P(GpuFailures, WritableMemoryThatIsMappedTwice) {
  const int file = memfd_create("twice", 0);
  ASSERT_EQ(ftruncate(file, 4096), 0);
  const auto view = [&] {
    return static_cast<int*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  };
  int* first = view();
  int* second = view();
  EXPECT_THAT(failure_of([&](size_t i) { first[i] = second[i] + 1; }), HasSubstr("mapped twice"));
  munmap(first, 4096);
  munmap(second, 4096);
  close(file);
}

TEST(Devices, ANamedDeviceNeverFallsBack) {
  bool ran = false;
  EXPECT_THAT(error_of([&] { ferry::for_each(1, [&](size_t) { ran = true; }, {.device = "gpu:900"}); }),
              HasSubstr("there is no"));
  EXPECT_FALSE(ran);
  EXPECT_THAT(error_of([] { Device("emulted"); }), HasSubstr("did you mean 'emulated'?"));
}

}  // namespace
}  // namespace ferry::test
