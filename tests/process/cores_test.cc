// How many threads there are, and what is shared among them.
#include "base/threads/cores.hpp"

#include <atomic>
#include <thread>

#include "base/threads/sharing.hpp"
#include "common/shell.hpp"

namespace ferry::test {
namespace {

using std::size_t;

/// Pretends to be a process's folder in /proc, and its cgroups' file systems.
class Quota : public testing::Test {
 protected:
  static void mount(const std::string& root, const std::string& place, const std::string& kind) {
    std::ofstream("mountinfo", std::ios::app)
        << "1 0 0:1 " << root << " " << place << " rw shared:4 - " << kind << "\n";
  }
  static void write(const std::filesystem::path& path, std::string_view text) {
    std::filesystem::create_directories(path.parent_path());
    save(path, text);
  }

 private:
  ScratchFolder folder_;
};

TEST_F(Quota, OfVersion2IsTheLeastOnTheWayUp) {
  save("cgroup", "0::/pods/job/step\n");
  mount("/", "my\\040groups", "cgroup2 cgroup2 rw");
  write("my groups/pods/job/step/cpu.max", "max 100000\n");
  EXPECT_EQ(runtime::cpu_quota("."), std::nullopt);
  write("my groups/pods/job/cpu.max", "800000 100000\n");
  write("my groups/pods/cpu.max", "250000 100000\n");
  write("my groups/other/cpu.max", "100000 100000\n");
  EXPECT_EQ(runtime::cpu_quota("."), 3);
}

TEST_F(Quota, OfVersion1IsFoundInAContainersView) {
  save("cgroup", "3:cpuset:/\n2:cpu,cpuacct:/docker/a1\n0::/\n");
  mount("/", "sets", "cgroup cgroup rw,cpuset");
  mount("/docker/a1", "time", "cgroup cgroup rw,cpu,cpuacct");
  write("time/cpu.cfs_period_us", "100000\n");
  write("time/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(runtime::cpu_quota("."), std::nullopt);
  write("time/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(runtime::cpu_quota("."), 1);
}

TEST(Sharing, FinishesAloneWhileThePoolIsBlocked) {
  const unsigned threads = runtime::cpu_threads();
  std::atomic<unsigned> blocked = 0;
  std::atomic<bool> is_released = false;
  const std::jthread blocker([&] {
    runtime::parallel_for(threads, [&](size_t /*k*/) {
      ++blocked;
      is_released.wait(false);
    });
  });
  while (blocked < threads) std::this_thread::yield();
  std::atomic<size_t> total = 0;
  runtime::parallel_for(10,
                        [&](size_t k) { runtime::parallel_for(10, [&](size_t j) { total += 10 * k + j; }); });
  EXPECT_EQ(total, 4950);
  is_released = true;
  is_released.notify_all();
}

}  // namespace
}  // namespace ferry::test
