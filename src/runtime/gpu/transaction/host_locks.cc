#include "runtime/gpu/transaction/host_locks.hpp"

#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <ranges>
#include <thread>

#include "base/needs_cpu.hpp"
#include "base/stopwatch.hpp"
#include "base/threads/thread_pool.hpp"
#include "runtime/memory/driver_facts.hpp"

namespace ferry::runtime {
namespace {

using abi::LockRecord;

constexpr double seconds_for_each =
    0.05;  // then all are let go, since a thread may take them in another order
constexpr double seconds_for_all = 10;
constexpr unsigned most_acquisitions = 16;

template <class Lock>
Lock* lock_at(const LockRecord& record) {
  return static_cast<Lock*>(pointer_to(record.address));
}

bool replace_word(const LockRecord& lock, std::uint64_t from, std::uint64_t to) {
  const auto replace = [&]<class Word>(Word expected) {
    return std::atomic_ref(*lock_at<Word>(lock)).compare_exchange_strong(expected, static_cast<Word>(to));
  };
  return lock.size == 1   ? replace(static_cast<std::uint8_t>(from))
         : lock.size == 2 ? replace(static_cast<std::uint16_t>(from))
         : lock.size == 4 ? replace(static_cast<std::uint32_t>(from))
                          : replace(from);
}

bool wait_for(const LockRecord& lock) {
  timespec deadline{};
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_nsec += static_cast<long>(seconds_for_each * 1e9);
  deadline = {deadline.tv_sec + deadline.tv_nsec / 1'000'000'000, deadline.tv_nsec % 1'000'000'000};
  switch (lock.kind) {
    case LockRecord::mutex: return pthread_mutex_timedlock(lock_at<pthread_mutex_t>(lock), &deadline) == 0;
    case LockRecord::for_reading:
      return pthread_rwlock_timedrdlock(lock_at<pthread_rwlock_t>(lock), &deadline) == 0;
    case LockRecord::for_writing:
      return pthread_rwlock_timedwrlock(lock_at<pthread_rwlock_t>(lock), &deadline) == 0;
    case LockRecord::spin: break;
  }
  for (const Stopwatch stopwatch; stopwatch.seconds() < seconds_for_each; std::this_thread::yield()) {
    if (replace_word(lock, lock.free, lock.held)) return true;
  }
  return false;
}

[[noreturn]] void refuse(const LockRecord& lock, const char* problem) {
  throw NeedsCpu(Cause::code,
                 fmt::format("items take the lock at {:#x}, {}; release it before the loop, or run on "
                             "the cpu device",
                             lock.address, problem));
}

/// Leaves one record for each lock, the one that excludes most.
void sort_and_join(std::vector<LockRecord>& locks) {
  std::ranges::sort(locks, std::greater());
  locks.erase(std::ranges::unique(locks, {}, &LockRecord::address).begin(), locks.end());
  std::ranges::reverse(locks);
}

}  // namespace

bool HostLocks::holds_all(const std::vector<LockRecord>& locks) const {
  return std::ranges::all_of(locks, [&](const LockRecord& lock) {
    const auto found = std::ranges::lower_bound(held_, lock.address, {}, &LockRecord::address);
    return found != held_.end() && found->address == lock.address && found->kind >= lock.kind;
  });
}

void HostLocks::acquire(std::vector<LockRecord> locks) {
  if (++times_acquired_ > most_acquisitions) refuse(locks.front(), "and others each time that they are run");
  locks.insert(locks.end(), held_.begin(), held_.end());
  sort_and_join(locks);
  release();
  for (const LockRecord& lock : locks) {
    // A thread cannot sleep on a word of a guarded page.
    if (Block* block = block_at(lock.address))
      bar_block(*block, "items share a lock in it with host threads");
    if (lock.kind == LockRecord::mutex && lock_at<pthread_mutex_t>(lock)->__data.__owner == gettid())
      refuse(lock, "which the thread that started the loop holds");
  }
  for (const Stopwatch stopwatch; held_.size() < locks.size();) {
    const LockRecord& lock = locks[held_.size()];
    if (wait_for(lock)) {
      held_.push_back(lock);
      if (lock.kind == LockRecord::spin)
        spin_locks_.push_back({lock.address, lock.size, lock.held, lock.free});
      continue;
    }
    release();
    if (stopwatch.seconds() > seconds_for_all) refuse(lock, "which a host thread has held for ten seconds");
    std::this_thread::yield();
  }
}

void HostLocks::release() noexcept {
  auto spin_lock = spin_locks_.begin();
  for (const LockRecord& lock : held_) {
    switch (lock.kind) {
      case LockRecord::mutex: pthread_mutex_unlock(lock_at<pthread_mutex_t>(lock)); break;
      case LockRecord::spin: replace_word(lock, lock.held, spin_lock++->afterwards); break;
      default: pthread_rwlock_unlock(lock_at<pthread_rwlock_t>(lock));
    }
  }
  held_.clear();
  spin_locks_.clear();
}

// A free lock of glibc's has zeros up to its kind, or to its flags.
std::vector<Patch> HostLocks::as_if_free() const {
  std::vector<Patch> patches;
  for (const LockRecord& lock : held_) {
    if (lock.kind == LockRecord::spin) {
      patches.push_back({lock.address, lock.size, lock.free});
      continue;
    }
    const std::uint64_t size = lock.kind == LockRecord::mutex ? offsetof(pthread_mutex_t, __data.__kind)
                                                              : offsetof(pthread_rwlock_t, __data.__shared);
    for (std::uint64_t done = 0; done < size; done += 4) patches.push_back({lock.address + done, 4, 0});
  }
  return patches;
}

bool is_only_thread() {
  unsigned threads = 0;
  std::error_code problem;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", problem)) {
    std::string name;
    std::getline(std::ifstream(task.path() / "comm"), name);
    const bool is_caller = task.path().filename() == std::to_string(gettid());
    if (is_caller || (name != ThreadPool::thread_name && !is_gpu_driver_thread(name))) ++threads;
  }
  return threads == 1;
}

bool are_in_shared_memory(const std::vector<LockRecord>& locks) {
  const Mappings mappings;
  return std::ranges::any_of(locks, [&](const LockRecord& lock) {
    return std::ranges::any_of(mappings.overlapping({lock.address, lock.address + 1}), &Mapping::is_shared);
  });
}

}  // namespace ferry::runtime
