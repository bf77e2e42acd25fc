// What a call into ferry needs of its thread, and what it leaves behind.
#include <ferry/ferry.h>
#include <ferry/ferry.hpp>
#include <pthread.h>

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <functional>
#include <set>
#include <vector>

#include "common/devices.hpp"
#include "common/shell.hpp"

namespace ferry::test {
namespace {

using std::size_t;
using testing::Each;
using testing::HasSubstr;

/// With an empty cache, so that the slow paths run.
class Calls : public OnDevice {
 protected:
  Calls() { setenv("FERRY_CACHE", std::filesystem::absolute("cache").c_str(), 1); }
  ~Calls() override { setenv("FERRY_CACHE", cache_.c_str(), 1); }

 private:
  std::string cache_ = std::getenv("FERRY_CACHE") != nullptr ? std::getenv("FERRY_CACHE") : "";
  ScratchFolder folder_;
};
FERRY_ON_EVERY_DEVICE(Calls);

/// It does not look for a GPU before the test does.
class FirstCalls : public Calls {
 protected:
  void SetUp() override {}
};
FERRY_ON_EVERY_DEVICE(FirstCalls);

void on_stack_of(size_t bytes, std::function<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, bytes), 0);
  const auto start = [](void* erased) -> void* { return (*static_cast<decltype(work)*>(erased))(), nullptr; };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &work), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST_P(FirstCalls, NeedLittleStack) {
  on_stack_of(32 << 10, [&] {
    use_device(GetParam());
    if (IsSkipped()) return;
    Array<int> numbers(100);
    for_each(numbers.size(), [&](size_t i) { numbers[i] = 7; }, options);
    EXPECT_EQ(*numbers.read().begin(), 7);
    const auto twice = load_string("int twice(int x) { return 2 * x; }", "f.c").function<int(int)>("twice");
    EXPECT_EQ(twice(4), 8);
    const auto half =
        load_string("function half(x) return x / 2 end", "f.lua").function<double(double)>("half");
    EXPECT_THAT(map(half, std::vector{3.0}, options), Each(1.5));
    EXPECT_THROW(for_each(9, [](size_t i) { throw i; }, options), size_t);
  });
}

TEST(Items, HaveAsMuchStackAsTheirCaller) {
  on_stack_of(64 << 20, [] {
    std::vector<size_t> results(64);
    const auto fill = [&](size_t i) {
      volatile unsigned char scratch[40 << 20];
      for (size_t k = 0; k < sizeof scratch; k += 4096) scratch[k] = 3;
      results[i] = scratch[4096 * i];
    };
    for_each(results.size(), fill, {.device = Device::cpu});
    EXPECT_THAT(results, Each(3));
  });
}

TEST_P(Calls, LeaveErrnoAlone) {
  const auto keeps_errno = [](const auto& call) {
    errno = EOWNERDEAD;
    call();
    return errno == EOWNERDEAD;
  };
  Array<int> numbers(100);
  Module module = load_string("int n;", "empty.c");
  EXPECT_TRUE(keeps_errno([] { devices(); }));
  EXPECT_TRUE(keeps_errno([&] { for_each(numbers.size(), [&](size_t i) { numbers[i] = 1; }, options); }));
  EXPECT_TRUE(keeps_errno([&] { last_report(); }));
  EXPECT_TRUE(keeps_errno([&] { static_cast<void>(numbers.read()); }));
  EXPECT_TRUE(keeps_errno([&] { module = load_string("int f(int x) { return x; }", "f.c"); }));
  EXPECT_TRUE(keeps_errno([&] { module.function<int(int)>("f")(1); }));
  EXPECT_TRUE(keeps_errno([&] { module = load_string("function f(x) return x end", "f.lua"); }));
  EXPECT_TRUE(keeps_errno([&] { module.function<double(double)>("f")(1); }));
}

TEST_P(Calls, RefuseCountsThatWouldNeverEnd) {
  const int negative = -1;
  const auto term = [](size_t i) { return i; };
  EXPECT_THAT(error_of([&] { for_each(negative, term, options); }), HasSubstr("cannot have -1 items"));
  EXPECT_THAT(error_of([&] { sum(negative, term, options); }), HasSubstr("cannot have -1 items"));
  EXPECT_THAT(error_of([&] { reduce(negative, term, 0UL, std::plus(), options); }),
              HasSubstr("cannot have -1"));
  EXPECT_THAT(error_of([&] { for_each(1UL << 60, term, options); }), HasSubstr("limit of 2^56"));
  EXPECT_EQ(ferry_for_each(negative, [](size_t, void*) {}, nullptr), static_cast<int>(Cause::usage));
}

TEST_P(Calls, RefuseSuchCountsInsideItemsToo) {
  std::vector<int> counts = {3, -1};
  std::vector<std::atomic<size_t>> totals(counts.size());
  const auto add = [&](size_t i) { for_each(counts[i], [&](size_t k) { totals[i] += k; }); };
  EXPECT_THAT(error_of([&] { for_each(counts.size(), add, options); }), HasSubstr("cannot have -1 items"));
  const auto add_up = [&](size_t i) { totals[i] = sum(counts[i], [](size_t k) { return k; }); };
  EXPECT_THAT(error_of([&] { for_each(counts.size(), add_up, options); }), HasSubstr("cannot have -1 items"));
  const auto in_c = [](int count) { return ferry_for_each(count, [](size_t, void*) {}, nullptr); };
  EXPECT_THAT(map(in_c, counts, options), testing::ElementsAre(0, static_cast<int>(Cause::usage)));

  // A kernel may test a count that all items share before it starts.
  int count = 3;
  const auto add_all = [&](size_t i) { for_each(count, [&](size_t k) { totals[i] += k; }); };
  for_each(totals.size(), add_all, options);
  count = -2;
  EXPECT_THAT(error_of([&] { for_each(totals.size(), add_all, options); }),
              HasSubstr("cannot have -2 items"));
}

class Descriptors : public Calls {};
FERRY_ON_DEVICES(Descriptors, "cpu", "emulated");

std::set<std::string> open_descriptors() {
  std::set<std::string> numbers;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd"))
    numbers.insert(entry.path().filename());
  return numbers;
}

TEST_P(Descriptors, NoneIsHeldAndEachLibraryIsItself) {
  const std::set<std::string> before = open_descriptors();
  std::vector<int> first(100);
  std::vector<int> second(100);
  for_each(100, [&](size_t i) { first[i] = 1; }, options);
  for_each(100, [&](size_t i) { second[i] = 2; }, options);
  EXPECT_THAT(first, Each(1));
  EXPECT_THAT(second, Each(2));
  std::vector<Module> modules;
  for (int k = 0; k < 20; ++k) {
    modules.push_back(load_string("int n; int next(void) { return ++n; }", "f.c"));
    EXPECT_EQ(modules.back().function<int()>("next")(), 1);
  }
  EXPECT_EQ(open_descriptors(), before);
}

}  // namespace
}  // namespace ferry::test
