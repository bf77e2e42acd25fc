// A GPU's resources grow when a loop needs them, and not otherwise.
// FERRY_LAUNCHES sets how many launches must leave memory flat.
#include <dlfcn.h>
#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <thread>

#include "common/shell.hpp"
#include "loops/loops.hpp"

namespace ferry::test {
namespace {

using std::size_t;
using testing::Each;

class Resources : public LoopTest {};
FERRY_ON_GPUS(Resources);

class Endurance : public LoopTest {};
FERRY_ON_EVERY_DEVICE(Endurance);

TEST_P(Resources, FewerItemsRunAtOnceWhenTheirScratchDoesNotFit) {
  expect_serial_results(3000, [](size_t i) {
    constexpr size_t size = size_t{64} << 20;
    const auto scratch = std::make_unique_for_overwrite<char[]>(size);
    volatile char* last = &scratch[size - 1 - i];
    *last = static_cast<char>(i);
    return char{*last};
  });
}

TEST_P(Resources, TheLogGrowsToHoldEveryFree) {
  std::vector<std::unique_ptr<size_t>> blocks(100000);
  for (auto& block : blocks) block = std::make_unique<size_t>(1);
  ferry::for_each(blocks.size(), [&](size_t i) { blocks[i].reset(); }, options);
  EXPECT_THAT(blocks, Each(testing::IsNull()));
}

TEST_P(Resources, AHostBlockGrowsFarPastTheEndOfItsMapping) {
  constexpr size_t grown = 8 << 20;
  std::vector<char*> blocks;
  for (const size_t size : {16UL, 5000UL, 1UL << 20})
    blocks.push_back(static_cast<char*>(std::memset(std::malloc(size), 'a', size)));
  // A new thread's arena ends in memory that cannot be read.
  std::jthread([&] { blocks.push_back(strdup("aaaa")); }).join();
  ferry::for_each(
      blocks.size(), [&](size_t i) { blocks[i] = static_cast<char*>(std::realloc(blocks[i], grown)); },
      options);
  EXPECT_EQ(blocks[2][(1 << 20) - 1], 'a');
  for (char* block : blocks) {
    EXPECT_EQ(block[3], 'a');
    std::free(block);
  }
}

TEST(Allocators, OneThatTrustsSizesGivesScratchButKeepsNothing) {
  const ScratchFolder folder;
  save("main.c", R"(#include <ferry/ferry.h>
    #include <stdio.h>
    #include <stdlib.h>
    void sdallocx(void *block, size_t size, int flags) { free(block); }
    static void *volatile kept[4];
    static void item(size_t i, void *keeps) {
      kept[i] = malloc(70);
      if (!keeps) free(kept[i]);
    }
    int main(void) {
      printf("%d ", ferry_for_each(4, item, NULL));
      if (ferry_for_each(4, item, "yes")) puts(ferry_last_error());
    })");
  EXPECT_THAT(shell("ferry cc main.c && FERRY_DEVICE=emulated ./a.out"),
              prints(testing::AllOf(testing::StartsWith("0 items keep"), testing::HasSubstr("jemalloc"))));
}

std::atomic<int> initialisers_begun;
std::atomic<bool> host_may_finish;

template <int Instance>
int contended_static(bool on_host) {
  static const int value = [&] {
    ++initialisers_begun;
    while (on_host && !host_may_finish) {
    }
    return on_host ? 1 : 2;
  }();
  return value;
}

TEST_P(Resources, AStaticThatAHostThreadIsInitialisingIsLeftToIt) {
  const auto value = GetParam() == "gpu" ? contended_static<0> : contended_static<1>;
  initialisers_begun = 0;
  host_may_finish = false;
  std::vector<int> seen(100);
  const auto launch = [&](size_t count) {
    ferry::for_each(count, [&](size_t i) { seen[i] = i == 0 ? 1 : value(false); }, options);
  };
  launch(1);  // compiles, so that the real launch is under way while the host waits
  const std::jthread host([&] { value(true); });
  while (initialisers_begun == 0) std::this_thread::yield();
  const std::jthread timer([] {
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    host_may_finish = true;
  });
  launch(seen.size());
  EXPECT_THAT(seen, Each(1));
  EXPECT_EQ(initialisers_begun, 1);
}

/// Of the whole card, in the context that ferry shares with its application.
long used_gpu_memory() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  const auto call = [&](const char* name, auto... arguments) {
    EXPECT_EQ(reinterpret_cast<int (*)(decltype(arguments)...)>(dlsym(driver, name))(arguments...), 0)
        << name;
  };
  void* context = nullptr;
  size_t available = 0;
  size_t total = 0;
  call("cuDevicePrimaryCtxRetain", &context, 0);
  call("cuCtxPushCurrent_v2", context);
  call("cuMemGetInfo_v2", &available, &total);
  call("cuCtxPopCurrent_v2", &context);
  call("cuDevicePrimaryCtxRelease_v2", 0);
  return static_cast<long>(total - available);
}

std::map<std::string, long> usage(bool on_gpu) {
  long mapped_pages = 0;
  long resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  const struct mallinfo2 heap = mallinfo2();
  return {{"allocated bytes", heap.uordblks + heap.hblkhd},
          {"mapped pages", mapped_pages},
          {"resident pages", resident_pages},
          {"open files", std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"))},
          {"GPU bytes", on_gpu ? used_gpu_memory() : 0}};
}

TEST_P(Endurance, ManyLaunchesLeaveMemoryFlat) {
  const auto launch = [&](size_t number) {
    std::vector<size_t> numbers(1 + number % 40);
    if (number % 50 == 0) {
      const auto fail = [](size_t i) {
        if (i == 1) throw i;
      };
      EXPECT_THROW(ferry::for_each(2, fail, options), size_t);
    } else if (number % 50 == 1) {
      std::vector<std::vector<size_t>> kept(numbers.size(), {1});
      ferry::for_each(kept.size(), [&](size_t i) { kept[i].push_back(number); }, options);
      EXPECT_EQ(kept.back().back(), number);
    } else {
      ferry::for_each(numbers.size(), [&](size_t i) { numbers[i] += number; }, options);
      EXPECT_EQ(numbers.back(), number);
    }
  };
  const char* given = std::getenv("FERRY_LAUNCHES");
  const size_t launches = given != nullptr ? std::stoul(given) : GetParam() == "emulated" ? 20000 : 100000;

  constexpr size_t stretches = 10;
  std::map<std::string, std::vector<long>> growth;
  for (size_t stretch = 0; stretch < stretches; ++stretch) {
    std::map<std::string, long> before = stretch == 0 ? usage(false) : usage(GetParam() == "gpu");
    for (size_t number = 0; number < launches / stretches; ++number) launch(number);
    for (const auto& [what, now] : usage(GetParam() == "gpu")) growth[what].push_back(now - before[what]);
  }
  // A leak shows in every stretch. Warming up, and other users of the card, show in some.
  for (auto& [what, steps] : growth) {
    RecordProperty(what, testing::PrintToString(steps));
    std::ranges::sort(steps);
    // Pages that were already mapped become resident as the allocator's free lists wander over them.
    const long allowed = what == "allocated bytes" ? 2048 : what == "resident pages" ? 64 : 0;
    EXPECT_LE(steps[stretches / 4], allowed) << what << " grew by " << testing::PrintToString(steps);
  }
}

}  // namespace
}  // namespace ferry::test
