// Awkward host memory.
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <numeric>
#include <thread>

#include "loops/loops.hpp"

namespace ferry::test {
namespace {

using std::size_t;
using testing::Each;

constexpr size_t page = 4096;

class Memory : public LoopTest {};
FERRY_ON_EVERY_DEVICE(Memory);

TEST_P(Memory, UpdatesApplyOnceDespiteALateMiss) {
  std::vector<int> counts(20000);
  const std::vector<int> far(4 << 20, 1);
  ferry::for_each(
      counts.size(),
      [&](size_t i) {
        counts[i] += 1;
        if (i + 1 == counts.size()) counts[i] *= far[static_cast<size_t>(counts[i]) * 3000000];
      },
      options);
  EXPECT_THAT(counts, Each(1));
}

TEST_P(Memory, AListOfSeparateMappingsTakesFewRounds) {
  struct Link {
    const Link* next;
    long value;
  };
  constexpr size_t links = 300;
  auto* space =
      static_cast<char*>(mmap(nullptr, 2 * page * links, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const Link* head = nullptr;
  for (size_t k = 0; k < links; ++k) {
    ASSERT_EQ(mprotect(space + 2 * page * k, page, PROT_READ | PROT_WRITE), 0);
    head = new (space + 2 * page * k) Link{head, static_cast<long>(k)};
  }
  expect_serial_results(10, [&](size_t i) {
    long sum = 0;
    for (const Link* link = head; link != nullptr; link = link->next)
      sum += link->value * static_cast<long>(i);
    return sum;
  });
  EXPECT_LE(report.rounds, 6);
  munmap(space, 2 * page * links);
}

TEST_P(Memory, AnArrayIsReadOnlyAsFarAsItsGuardAllows) {
  auto* space =
      static_cast<int*>(mmap(nullptr, 4 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  size_t length = page / sizeof(int);
  std::iota(space, space + length, 0);
  ASSERT_EQ(mprotect(space + length, 3 * page, PROT_NONE), 0);
  expect_serial_results(3 * length, [&](size_t i) { return i < length ? space[i] : -1; });
  munmap(space, 4 * page);
}

TEST_P(Memory, AMappingMayBeLongerThanItsFile) {
  const int file = memfd_create("short", 0);
  const std::vector<unsigned> numbers(3000, 9);
  ASSERT_GT(write(file, numbers.data(), numbers.size() * sizeof(unsigned)), 0);
  void* view = mmap(nullptr, 8 << 20, PROT_READ, MAP_SHARED, file, 0);
  expect_serial_results(3000, [&](size_t i) { return static_cast<const unsigned*>(view)[i * i % 3000]; });
  munmap(view, 8 << 20);
  close(file);
}

TEST_P(Memory, MisalignedAccessesWorkAsOnX86) {
  std::vector<unsigned char> bytes(3 * page);
  std::iota(bytes.begin(), bytes.end(), 0);
  using Word [[gnu::may_alias]] = std::uint64_t;
  expect_serial_results(bytes.size() - 8,
                        [&](size_t i) { return std::uint64_t{*reinterpret_cast<const Word*>(&bytes[i])}; });
}

TEST_P(Memory, OverlappingCopiesOfAnyLength) {
  const std::vector<unsigned char> source = [] {
    std::vector<unsigned char> bytes(10000);
    std::iota(bytes.begin(), bytes.end(), 1);
    return bytes;
  }();
  expect_serial_results(48, [&](size_t i) {
    std::vector<unsigned char> copy = source;
    std::memmove(&copy[i], &copy[24], 8 * (i + 700) + i % 2);
    std::memset(&copy[9000 + i], static_cast<int>(i), 3 * i);
    return copy;
  });
}

TEST_P(Memory, AHostThreadKeepsItsBytesOfAnOutputPage) {
  struct alignas(page) Shared {
    unsigned char output[101];
    std::atomic<unsigned char> ticks;
  } shared{};
  unsigned char counted = 0;
  {
    const std::jthread ticker([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::yield()) ++shared.ticks, ++counted;
    });
    for (int pass = 0; pass < 20; ++pass)
      ferry::for_each(101, [&](size_t i) { ++shared.output[i]; }, options);
  }
  EXPECT_THAT(shared.output, Each(20));
  EXPECT_EQ(shared.ticks, counted);
}

TEST_P(Memory, TheHeapGrowsForScratchAndReusesIt) {
  expect_serial_results(4000, [](size_t i) {
    long sum = 0;
    for (size_t pass = 0; pass < 3; ++pass) {
      std::vector<long> scratch(3000 + i % 100, static_cast<long>(pass));
      sum += scratch[i * i % scratch.size()];
    }
    return sum;
  });
}

TEST_P(Memory, ACallerMayHaveASmallStack) {
  struct Call {
    Memory_ACallerMayHaveASmallStack_Test* test;
  } call{this};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 128 << 10);
  pthread_t thread{};
  options.threads = 1;
  const auto run = [](void* argument) -> void* {
    static_cast<Call*>(argument)->test->expect_serial_results(64, [](size_t i) {
      std::array<double, 2000> table{};
      for (size_t k = 1; k < table.size(); ++k) table[k] = table[k / 2] + static_cast<double>(i);
      return table.back();
    });
    return nullptr;
  };
  ASSERT_EQ(pthread_create(&thread, &attributes, run, &call), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

}  // namespace
}  // namespace ferry::test
