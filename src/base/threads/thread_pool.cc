#include "base/threads/thread_pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>

#include "base/threads/cores.hpp"
#include "base/threads/large_stack.hpp"
#include "base/threads/per_process.hpp"
#include "ferry/error.hpp"

namespace ferry::runtime {
namespace {

constexpr std::size_t worker_stack_bytes = 17 << 20;  // enough that most work need not switch to another
constexpr unsigned roused_by_each = 2;
constexpr std::chrono::milliseconds linger{200};

thread_local bool is_worker = false;

/// A process lasts as long as any of its threads, even after `main` has called pthread_exit. So the workers
/// end soon after the last thread that has ever asked for them, its clients.
class Workers {
 public:
  Workers() { pthread_key_create(&client_key_, lose_client); }
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { pthread_key_delete(client_key_); }

  void ask(ThreadPool::Job& job, unsigned count, unsigned size, void (*prepare)()) {
    const std::scoped_lock lock(mutex_);
    if (!is_worker && pthread_getspecific(client_key_) == nullptr) {
      pthread_setspecific(client_key_, this);
      ++clients_;
    }
    requests_.insert(requests_.end(), count, &job);
    size_ = std::max(size_, size);
    prepare_ = prepare;
    rouse();
  }

 private:
  static void lose_client(void* erased) {
    auto& self = *static_cast<Workers*>(erased);
    if (self.generation_ != process_generation()) return;
    const std::scoped_lock lock(self.mutex_);
    if (--self.clients_ == 0) self.wake_.notify_all();
  }

  /// Those roused rouse others in turn, so the caller does not pay for all.
  void rouse() {
    for (unsigned k = 0; k < roused_by_each && starting_ + calls_ < requests_.size(); ++k) {
      if (calls_ < asleep_) {
        ++calls_;
        wake_.notify_one();
      } else if (alive_ < size_) {
        start_thread();
      }
    }
  }

  void start_thread() {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, worker_stack_bytes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    const auto start = [](void* self) -> void* {
      static_cast<Workers*>(self)->serve();
      return nullptr;
    };
    if (pthread_t thread{}; pthread_create(&thread, &attributes, start, this) == 0) {
      cores_.allow(thread);
      pthread_setname_np(thread, ThreadPool::thread_name);
      ++alive_, ++starting_;
    }
    pthread_attr_destroy(&attributes);
  }

  void serve() {
    is_worker = true;
    // It may have been started while a signal handler, which blocks them, fetched memory.
    sigset_t faults;
    sigemptyset(&faults);
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT}) sigaddset(&faults, signal);
    pthread_sigmask(SIG_UNBLOCK, &faults, nullptr);
    try {
      give_thread_a_signal_stack();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it only serves to report a crash
    }
    prepare_.load()();
    std::unique_lock lock(mutex_);
    --starting_;
    const unsigned number = numbered_++;
    while (!requests_.empty() || sleep(lock)) {
      if (requests_.empty()) continue;
      ThreadPool::Job& job = *requests_.front();
      requests_.pop_front();
      rouse();
      lock.unlock();
      job.help(number);
      lock.lock();
    }
    --alive_;
  }

  /// False if the thread is to end.
  bool sleep(std::unique_lock<std::mutex>& lock) {
    ++asleep_;
    wake_.wait(lock, [&] { return calls_ != 0 || clients_ == 0; });
    const bool stays = wake_.wait_for(lock, linger, [&] { return calls_ != 0 || clients_ != 0; });
    --asleep_;
    if (calls_ != 0) --calls_;
    return stays;
  }

  const unsigned generation_ = process_generation();
  const Cores& cores_ = per_process<Cores>();
  pthread_key_t client_key_{};
  std::atomic<void (*)()> prepare_ = nullptr;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<ThreadPool::Job*> requests_;
  unsigned clients_ = 0;
  unsigned size_ = 0;
  unsigned alive_ = 0;
  unsigned starting_ = 0;
  unsigned asleep_ = 0;
  unsigned calls_ = 0;  // to sleepers, not yet answered
  unsigned numbered_ = 0;
};

}  // namespace

void ThreadPool::ask(Job& job, unsigned count, unsigned size, void (*prepare)()) {
  per_process<Workers>().ask(job, count, size, prepare);
}

}  // namespace ferry::runtime
