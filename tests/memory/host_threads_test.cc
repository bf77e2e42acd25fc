// Items that share locks with host threads, or wait for them.
#include <sys/mman.h>

#include <atomic>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "loops/loops.hpp"

namespace ferry::test {
namespace {

using std::size_t;
using testing::HasSubstr;
using namespace std::chrono_literals;

struct SpinLock {
  void lock() {
    while (is_held.exchange(true, std::memory_order_acquire)) {
    }
  }
  void unlock() { is_held.store(false, std::memory_order_release); }

  std::atomic<bool> is_held = false;
  char beside = 0;
};

class HostThreads : public LoopTest {
 protected:
  /// The two balances are on other pages than the lock, and always add up to zero under it.
  template <class Lock>
  void expect_no_transfer_is_lost(size_t cells) {
    Lock lock;
    std::vector<long> balances(cells);
    long& first = balances.front();
    long& last = balances.back();
    long by_host = 0;
    std::jthread host([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++by_host, std::this_thread::sleep_for(50us)) {
        const std::scoped_lock hold(lock);
        ++first;
        std::this_thread::sleep_for(20us);
        --last;
      }
    });
    std::vector<long> sums(100);
    const auto transfer = [&](size_t i) {
      const std::scoped_lock hold(lock);
      sums[i] += ++first + --last;
    };
    for (int launch = 0; launch < 10; ++launch) for_each(sums.size(), transfer, options);
    host.request_stop();
    host.join();
    EXPECT_EQ(first, 1000 + by_host);
    EXPECT_EQ(last, -first);
    EXPECT_THAT(sums, testing::Each(0));
  }
};
FERRY_ON_EVERY_DEVICE(HostThreads);

TEST_P(HostThreads, ShareAMutexWithItems) {
  expect_no_transfer_is_lost<std::mutex>(2000);
  expect_no_transfer_is_lost<std::mutex>(100'000);
}
TEST_P(HostThreads, ShareASharedMutexWithItems) { expect_no_transfer_is_lost<std::shared_mutex>(2000); }
TEST_P(HostThreads, ShareASpinLockWithItems) { expect_no_transfer_is_lost<SpinLock>(2000); }

TEST_P(HostThreads, MayReleaseItemsThatWait) {
  std::atomic<int> gate = 0;
  std::vector<int> seen(4);
  const auto wait = [&](size_t i) {
    while ((seen[i] = gate) == 0) {
    }
  };
  gate = 1;
  for_each(seen.size(), wait, options);
  gate = 0;
  const std::jthread host([&] { std::this_thread::sleep_for(100ms), gate = 2; });
  for_each(seen.size(), wait, options);
  EXPECT_THAT(seen, testing::Each(2));
}

TEST_P(HostThreads, MayMapAndUnmapMemoryThatNoItemUses) {
  constexpr size_t pages = 64;
  auto* start =
      static_cast<long*>(mmap(nullptr, pages * 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const auto set_page = [&](size_t page, int access) {
    return mmap(start + 512 * page, 4096, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  };
  std::vector<long*> cells;
  for (size_t page = 1; page < pages; page += 2)
    cells.push_back(static_cast<long*>(set_page(page, PROT_READ | PROT_WRITE)));
  {
    const std::jthread neighbour([&](const std::stop_token& stop) {
      for (size_t turn = 0; !stop.stop_requested(); ++turn)
        set_page(2 * turn % pages, turn / (pages / 2) % 2 == 0 ? PROT_READ | PROT_WRITE : PROT_NONE);
    });
    for (int launch = 0; launch < 200; ++launch)
      for_each(cells.size(), [&](size_t i) { ++*cells[i]; }, options);
  }
  EXPECT_THAT(cells, testing::Each(testing::Pointee(200)));
  munmap(start, pages * 4096);
}

class HostThreadsAndAGpu : public LoopTest {};
FERRY_ON_GPUS(HostThreadsAndAGpu);

TEST_P(HostThreadsAndAGpu, AWaitThatNothingEndsIsAnError) {
  std::atomic<bool> has_asked = false;
  std::atomic<bool> is_answered = false;
  const auto ask = [&](size_t) {
    for (has_asked = true; !is_answered;) {
    }
  };
  EXPECT_THAT(error_of([&] { for_each(1, ask, options); }),
              testing::AllOf(HasSubstr("host_threads_test.cc:"), HasSubstr("keeps waiting")));
  EXPECT_FALSE(has_asked);
}

TEST_P(HostThreadsAndAGpu, AMutexThatTheCallerHoldsIsAnError) {
  std::mutex mutex;
  const std::scoped_lock held(mutex);
  EXPECT_THAT(error_of([&] { for_each(2, [&](size_t) { const std::scoped_lock hold(mutex); }, options); }),
              HasSubstr("which the thread that started the loop holds"));
}

}  // namespace
}  // namespace ferry::test
