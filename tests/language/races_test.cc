// Races between items are reported with both lines, and synchronised sharing is not.
#include <ferry/ferry.hpp>

#include <atomic>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <vector>

#include "common/devices.hpp"
#include "common/shell.hpp"

namespace ferry::test {
namespace {

using std::size_t;
using testing::AllOf;
using testing::Each;
using testing::FieldsAre;
using testing::HasSubstr;

constexpr size_t count = 2000;

class Races : public testing::Test {
 protected:
  void SetUp() override { setenv("FERRY_RACES", "1", 1); }
  void TearDown() override { unsetenv("FERRY_RACES"); }

  static void run(const auto& work) { ferry::for_each(count, work, {.device = "cpu"}); }
  static std::string races_of(const auto& work) {
    return error_of([&] { run(work); });
  }
  static auto at(int line, const std::string& what) {
    return HasSubstr("races_test.cc:" + std::to_string(line) + ": item " + what);
  }
};

TEST_F(Races, AReadOfWhatAnotherItemWritesStopsTheLoop) {
  std::vector<char> bytes(count + 1, 1);
  const int line = __LINE__;
  const std::string message = races_of([&](size_t i) {
    const char next = i == 700 ? bytes[i + 1] : char{0};
    bytes[i] = static_cast<char>(next + 2);
  });
  EXPECT_THAT(message, AllOf(at(line + 2, "700 reads"), at(line + 3, "701 writes")));
  EXPECT_THAT(bytes, Each(1));
}

[[gnu::noinline]] void append(std::vector<size_t>& list, size_t number) { list.push_back(number); }

TEST_F(Races, InsideALibraryTheLineIsTheCallers) {
  std::vector<size_t> list;
  EXPECT_THAT(races_of([&](size_t i) { append(list, i); }),
              AllOf(at(__LINE__ - 5, "0 writes"), HasSubstr("reads it"),
                    testing::Not(HasSubstr("include/c++")), testing::Not(HasSubstr("unknown line"))));
}

TEST_F(Races, OnlyTheSameLockOrARealReleaseOrdersAccesses) {
  std::mutex locks[2];
  std::atomic<int> relaxed = 0;
  size_t last = 0;
  EXPECT_THAT(races_of([&](size_t i) {
                relaxed.fetch_add(1, std::memory_order_relaxed);
                const std::scoped_lock lock(locks[i % 2]);
                last = i;
              }),
              AllOf(at(__LINE__ - 2, "0 writes"), at(__LINE__ - 2, "1 writes")));
}

TEST_F(Races, SynchronisedSharingRunsExactlyOnce) {
  std::mutex mutex;
  std::vector<size_t> locked;
  std::atomic_flag spin;
  size_t spun = 0;
  std::atomic<size_t> next = 0;
  std::vector<size_t> slots(count);
  const auto shared = std::make_shared<size_t>(1);
  run([&](size_t i) {
    static const std::vector<size_t> table(10, 1);
    const std::vector<size_t> scratch(1 + i % 7, table[i % 10]);
    const std::shared_ptr<size_t> copy = shared;  // NOLINT(performance-unnecessary-copy-initialization)
    slots[next++] = scratch[i % scratch.size()] + *copy;
    while (spin.test_and_set(std::memory_order_relaxed)) {
    }
    std::atomic_thread_fence(std::memory_order_acquire);
    ++spun;
    spin.clear(std::memory_order_release);
    const std::scoped_lock lock(mutex);
    locked.push_back(i);
  });
  EXPECT_EQ(locked.size(), count);
  EXPECT_EQ(spun, count);
  EXPECT_THAT(slots, Each(2));
}

TEST_F(Races, AnArrayIsUpdatedOnce) {
  Array<int> numbers(count);
  for (const char* device : {"emulated", "cpu"})
    ferry::for_each(count, [&](size_t i) { ++numbers[i]; }, {.device = device});
  EXPECT_THAT(numbers.to_vector(), Each(2));
}

TEST(Verify, ReportsRacesWithTheirLinesAndRows) {
  const ScratchFolder folder;
  save("f.c", R"(static double table[8];
    static int ready, first;
    double lazy(int k) {
      if (!ready) {
        for (int n = 0; n < 8; ++n) table[n] = n * n;
        ready = 1;
      }
      return table[k];
    }
    #include <stdlib.h>
    double alone(int k) {
      if (k == 0) first = 1;
      double *volatile scratch = malloc(8);
      *scratch = k == 0 ? first : 2;
      const double result = *scratch;
      free(scratch);
      return result;
    })");
  const std::string verify = "ferry verify f.c --device emulated --range k=0:7:8 --fn ";
  EXPECT_THAT(shell(verify + "lazy"),
              FieldsAre(1,
                        AllOf(HasSubstr("races: FOUND"), HasSubstr("f.c:6: item 0 writes"),
                              HasSubstr("f.c:4: item 1 reads it, at k=1")),
                        ""));
  EXPECT_THAT(shell(verify + "alone"), prints("emulated: agrees exactly on 8 rows\nraces: none found\n"));
}

}  // namespace
}  // namespace ferry::test
