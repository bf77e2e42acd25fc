#include "base/threads/sharing.hpp"

#include <immintrin.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <csignal>
#include <cstdio>
#include <exception>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "base/stopwatch.hpp"
#include "base/threads/cores.hpp"
#include "base/threads/exiting.hpp"
#include "base/threads/per_process.hpp"
#include "base/threads/thread_pool.hpp"
#include "ferry/error.hpp"

namespace ferry::runtime {
namespace {

constexpr double spinning_seconds = 50e-6;
constexpr double watching_seconds = 1e-3;
/// A piece that is taken from its owner moves its data to another cache, now and in the next launch.
constexpr double patience_seconds = 5e-6;
constexpr std::size_t pieces_in_rest = 8;
constexpr std::size_t line_pair_bytes = 128;  // processors fetch cache lines in pairs
constexpr const char* orphan_message =
    "an item forked, and the child returned from it without the loop's other threads; end the child with "
    "_exit or exec";

/// Says whether `is_over` came true in that time.
bool watch_until(double seconds, const auto& is_over) {
  for (const Stopwatch stopwatch; !is_over();) {
    const double waited = stopwatch.seconds();
    if (waited > seconds) return false;
    waited < spinning_seconds ? _mm_pause() : void(sched_yield());
  }
  return true;
}

/// Holds back the signals that do not come from the thread's own instructions.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) sigdelset(&blocked, own);
    pthread_sigmask(SIG_BLOCK, &blocked, &earlier_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &earlier_, nullptr); }

 private:
  sigset_t earlier_;
};

class Crew;

struct IdleCrews {
  std::mutex mutex;
  std::map<unsigned, std::vector<Crew*>> by_size;
};

/// The innermost one whose range this thread is working on.
thread_local Crew* current_crew = nullptr;

/// Of volunteers, whom this thread leads.
thread_local Crew* led_crew = nullptr;

std::atomic<unsigned> own_thread_limit = ~0U;

void watch_for_exit();

/// The threads that help one caller at a time.
class Crew final : public ThreadPool::Job, public Volunteers {
 public:
  explicit Crew(unsigned threads) : parts_(threads) {}

  bool has_failed() const { return has_failed_; }
  /// True in the child of an item that has forked, where the other threads are no more.
  bool is_orphaned() const { return generation_ != process_generation(); }

  void stop_for_exit() {
    has_failed_ = true;
    wait_before_exit([this] {
      return std::ranges::count_if(parts_, [](const Part& part) { return part.is_working != 0; });
    });
  }

  void share_out(std::size_t count, std::size_t least_piece, const RunPiece& run, Work kind) {
    const auto start_of = [&](std::size_t part) {
      return count / parts_.size() * part + std::min(part, count % parts_.size());
    };
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      parts_[part].next.store(start_of(part), std::memory_order_relaxed);
      parts_[part].end = start_of(part + 1);
    }
    run_ = &run;
    kind_ = kind;
    is_even_ = kind == Work::brief_items && is_joined_;
    least_piece_ = is_even_ ? count : least_piece;
    std::fegetenv(&rounding_);
    has_failed_.store(false, std::memory_order_relaxed);

    ++phase_;
    const auto own_share = [&] {
      parts_[0].is_working = 1;
      keep_failure([&] { work(0); });
      parts_[0].is_working = 0;
      if (!is_even_) ++phase_;
    };
    if (is_even_) {
      (*rouse_)(std::ref(own_share));
      is_even_ = false;
      own_share();  // the parts of any threads that were not to be had
    } else if (rouse_ != nullptr) {
      (*rouse_)(std::ref(own_share));
    } else {
      keep_failure([&] {
        unsigned enlisted = 0;
        while (enlist(std::min(count, parts_.size()) - 1)) ++enlisted;
        if (enlisted != 0) ThreadPool::ask(*this, enlisted, parts_.size() - 1, watch_for_exit);
      });
      own_share();
    }
    if (is_orphaned()) throw Error(Cause::code, orphan_message);
    const auto all_have_left = [&] {
      return holds_for_all([](const Part& part) { return part.is_working == 0; });
    };
    if (!watch_until(spinning_seconds, all_have_left)) {
      for (const Part& part : parts_) part.is_working.wait(1);
    }
    if (has_failed_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  unsigned size() const { return parts_.size(); }

  void lead(const std::function<void()>& work, const Rouse& rouse, bool is_joined) override {
    struct Outer {
      Crew* crew;
      ~Outer() { led_crew = crew; }
    } const outer{std::exchange(led_crew, this)};
    rouse_ = &rouse;
    is_joined_ = is_joined;
    work();
  }

  bool has_work(std::uint64_t seen) const override {
    const std::uint64_t phase = phase_;
    return phase != seen && phase % 2 == 1;
  }

  bool help(unsigned number, std::uint64_t& seen) override {
    if (!has_work(seen)) return false;
    watch_for_exit();
    std::fenv_t own_rounding;
    std::fegetenv(&own_rounding);
    join_launch(number, seen);
    std::fesetenv(&own_rounding);
    return true;
  }

 private:
  struct alignas(line_pair_bytes) Part {
    std::atomic<std::size_t> next;
    std::size_t end;
    std::atomic<bool> has_helper;
    std::atomic<int> is_working;  // its thread is inside a launch
  };

  /// It reads every part, so that the cache misses overlap.
  bool holds_for_all(const auto& test) const {
    return std::ranges::count_if(parts_, test) == std::ssize(parts_);
  }

  bool enlist(unsigned wanted) {
    for (unsigned helpers = helpers_; helpers < wanted;) {
      if (helpers_.compare_exchange_weak(helpers, helpers + 1)) return true;
    }
    return false;
  }

  void keep_failure(const auto& action) {
    try {
      action();
    } catch (...) {
      if (!has_failed_.exchange(true)) failure_ = std::current_exception();
    }
  }

  /// The worker's usual part, unless another helper has it. The first is the caller's.
  std::size_t take_part(unsigned worker) {
    for (;; ++worker) {
      const std::size_t part = 1 + worker % (parts_.size() - 1);
      if (!parts_[part].has_helper.exchange(true)) return part;
    }
  }

  void join_launch(std::size_t own_part, std::uint64_t& seen) {
    std::optional<BlockedSignals> blocked;
    if (kind_ == Work::own) blocked.emplace();
    // The caller either waits for this thread, or has closed the launch before this thread looks again.
    std::atomic<int>& is_working = parts_[own_part].is_working;
    is_working = 1;
    if (const std::uint64_t phase = phase_; phase % 2 == 1 && blocked.has_value() == (kind_ == Work::own)) {
      seen = phase;
      std::fesetenv(&rounding_);
      keep_failure([&] { work(own_part); });
      if (is_orphaned()) {
        std::fprintf(stderr, "ferry: %s\n", orphan_message);
        _exit(static_cast<int>(Cause::code));
      }
    }
    is_working = 0;
    is_working.notify_one();
  }

  void help(unsigned worker) override {
    std::fenv_t own_rounding;
    std::fegetenv(&own_rounding);
    std::uint64_t seen = 0;
    const auto has_news = [&] { return has_work(seen); };
    do {
      const std::size_t own_part = take_part(worker);
      while (watch_until(watching_seconds, has_news)) join_launch(own_part, seen);
      parts_[own_part].has_helper = false;
      --helpers_;
    } while (has_news() && enlist(parts_.size() - 1));  // a launch that has just begun counted on this thread
    std::fesetenv(&own_rounding);
  }

  void work(std::size_t own_part) {
    struct Outer {
      Crew* crew;
      ~Outer() { current_crew = crew; }
    } const outer{std::exchange(current_crew, this)};
    finish(parts_[own_part]);
    if (is_even_) return;
    const auto is_taken = [](const Part& part) {
      return part.next.load(std::memory_order_relaxed) >= part.end;
    };
    if (watch_until(patience_seconds,
                    [&] { return own_part == 0 ? holds_for_all(is_taken) : phase_ % 2 == 0; }))
      return;
    for (std::size_t step = 1; step < parts_.size(); ++step)
      finish(parts_[(own_part + step) % parts_.size()]);
  }

  void finish(Part& part) {
    for (std::size_t begin = part.next.load(std::memory_order_relaxed); begin < part.end && !has_failed_;) {
      const std::size_t rest = part.end - begin;
      const std::size_t end = begin + std::min(std::max(rest / pieces_in_rest, least_piece_), rest);
      if (!part.next.compare_exchange_weak(begin, end, std::memory_order_relaxed)) continue;
      (*run_)(begin, end);
      if (is_orphaned()) throw Error(Cause::code, orphan_message);
      begin = part.next.load(std::memory_order_relaxed);
    }
  }

  const unsigned generation_ = process_generation();
  std::vector<Part> parts_;
  const RunPiece* run_ = nullptr;
  const Rouse* rouse_ = nullptr;  // if the helpers are volunteers
  bool is_joined_ = false;
  bool is_even_ = false;  // each thread runs its own part whole, and no other
  std::atomic<Work> kind_ = Work::items;
  std::size_t least_piece_ = 1;
  std::fenv_t rounding_{};
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
  alignas(line_pair_bytes) std::atomic<std::uint64_t> phase_ = 0;  // odd while a launch is open to helpers
  alignas(line_pair_bytes) std::atomic<unsigned> helpers_ = 0;     // that work, watch, or are on their way
};

/// `exit` destroys its thread's thread_local objects before anything else.
void watch_for_exit() {
  struct Watch {
    ~Watch() {
      if (current_crew != nullptr && !current_crew->is_orphaned()) current_crew->stop_for_exit();
    }
  };
  thread_local const Watch watch;
}

/// A crew that no other thread is using.
class HiredCrew {
 public:
  explicit HiredCrew(unsigned threads) : crews_(per_process<IdleCrews>()) {
    const std::scoped_lock lock(crews_.mutex);
    idle_ = &crews_.by_size[threads];
    if (idle_->empty()) idle_->push_back(new Crew(threads));
    crew_ = idle_->back();
    idle_->pop_back();
  }
  HiredCrew(const HiredCrew&) = delete;
  HiredCrew& operator=(const HiredCrew&) = delete;
  ~HiredCrew() {
    if (crew_->is_orphaned()) return;
    const std::scoped_lock lock(crews_.mutex);
    idle_->push_back(crew_);
  }

  Crew* operator->() const { return crew_; }

 private:
  IdleCrews& crews_;
  std::vector<Crew*>* idle_;
  Crew* crew_;
};

void share(unsigned threads, std::size_t count, std::size_t least_piece, const RunPiece& run, Work kind) {
  if (count != 0) HiredCrew(threads)->share_out(count, least_piece, run, kind);
}

}  // namespace

void share_out(unsigned threads, std::size_t count, std::size_t least_piece, const RunPiece& run, Work kind) {
  watch_for_exit();
  if (led_crew == nullptr || current_crew != nullptr || threads < led_crew->size())
    return share(threads, count, least_piece, run, kind);
  if (count != 0) led_crew->share_out(count, least_piece, run, kind);
}

Volunteers& Volunteers::of_this_thread(unsigned threads) {
  struct Crews {
    std::mutex mutex;
    std::map<std::pair<pthread_t, unsigned>, Crew*> by_leader;
  };
  Crews& crews = per_process<Crews>();
  const std::scoped_lock lock(crews.mutex);
  Crew*& crew = crews.by_leader[{pthread_self(), threads}];
  if (crew == nullptr) crew = new Crew(threads);
  return *crew;
}

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& run, unsigned most_threads) {
  const bool is_inside = is_inside_runtime();
  share(
      std::min({cpu_threads(), most_threads, own_thread_limit.load()}), count, 1,
      [&](std::size_t begin, std::size_t end) {
        std::optional<HelpingRuntime> helping;
        if (is_inside) helping.emplace();
        for (std::size_t k = begin; k < end; ++k) run(k);
      },
      Work::own);
}

void limit_own_threads(unsigned threads) { own_thread_limit = threads; }

bool sharing_has_failed() { return current_crew != nullptr && current_crew->has_failed(); }

}  // namespace ferry::runtime
