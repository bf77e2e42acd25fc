// Forks while other threads use ferry, and from items.
#include <ferry/ferry.hpp>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "common/devices.hpp"

namespace ferry::test {
namespace {

using std::size_t;

class Forks : public OnDevice {};
FERRY_ON_DEVICES(Forks, "cpu", "emulated");

const Options on_cpu{.device = Device::cpu};

/// The child's status from waitpid: 0 if the work returns true.
int in_child(const auto& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(100);
    _exit(work() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

bool fills(const Options& options) {
  Array<int> numbers(5000);
  for_each(numbers.size(), [&](size_t i) { numbers[i] = 79; }, options);
  return std::ranges::count(numbers.read(), 79) == 5000;
}

bool loads() { return load_string("int n; int f(void) { return ++n; }", "f.c").function<int()>("f")() == 1; }

TEST_P(Forks, ChildrenWorkWhateverOtherThreadsWereDoing) {
  const std::jthread launcher([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) EXPECT_TRUE(fills(options));
  });
  const std::jthread loader([](const std::stop_token& stop) {
    while (!stop.stop_requested()) EXPECT_TRUE(loads());
  });
  for (int round = 0; round < 40; ++round) ASSERT_EQ(in_child([&] { return fills(options) && loads(); }), 0);
}

TEST(Fork, DoesNotWaitForItemsThatWaitForIt) {
  std::atomic<bool> has_begun = false;
  std::atomic<bool> has_forked = false;
  const auto wait = [&](size_t /*i*/) {
    has_begun = true;
    while (!has_forked) usleep(100);
  };
  const std::jthread launcher([&] { for_each(64, wait, on_cpu); });
  while (!has_begun) std::this_thread::yield();
  EXPECT_EQ(in_child([] { return fills(on_cpu); }), 0);
  has_forked = true;
}

TEST(Fork, AndSystemWorkInItems) {
  std::vector<int> statuses(32, -1);
  const auto run = [&](size_t i) {
    // NOLINTNEXTLINE(bugprone-command-processor): it is what is tested
    statuses[i] = i % 2 == 0 ? std::system("true") : in_child([] { return fills(on_cpu); });
  };
  for_each(statuses.size(), run, on_cpu);
  EXPECT_THAT(statuses, testing::Each(0));
}

}  // namespace
}  // namespace ferry::test
