#include "runtime/sharing.hpp"

#include <immintrin.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <exception>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "runtime/launch.hpp"

namespace ferry::runtime {
namespace {

constexpr double watch_seconds = 50e-6;
constexpr std::size_t pieces_in_rest = 8;
constexpr std::size_t line_pair_bytes = 128;  // processors fetch cache lines in pairs

/// Says whether `is_over` came true within `watch_seconds`.
bool watch_until(const auto& is_over) {
  for (const Stopwatch stopwatch; stopwatch.seconds() < watch_seconds; _mm_pause()) {
    if (is_over()) return true;
  }
  return false;
}

/// The threads that help one caller at a time.
class Crew {
 public:
  explicit Crew(tbb::task_arena& arena) : arena_(arena), parts_(arena.max_concurrency()) {}

  void share_out(std::size_t count, std::size_t least_piece, const RunPiece& run) {
    const auto start_of = [&](std::size_t part) {
      return count / parts_.size() * part + std::min(part, count % parts_.size());
    };
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      parts_[part].next.store(start_of(part), std::memory_order_relaxed);
      parts_[part].end = start_of(part + 1);
    }
    run_ = &run;
    least_piece_ = least_piece;
    std::fegetenv(&rounding_);
    has_failed_.store(false, std::memory_order_relaxed);

    ++phase_;
    keep_failure([&] {
      while (enlist(std::min(count, parts_.size()) - 1)) arena_.enqueue([this] { help(); });
      work(0);
    });
    ++phase_;
    if (!watch_until([&] { return working_ == 0; })) {
      while (const unsigned working = working_) working_.wait(working);
    }
    if (has_failed_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  struct alignas(line_pair_bytes) Part {
    std::atomic<std::size_t> next;
    std::size_t end;
  };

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

  void help() {
    std::fenv_t own_rounding;
    std::fegetenv(&own_rounding);
    std::uint64_t seen = 0;
    const auto has_news = [&] {
      const std::uint64_t phase = phase_;
      return phase != seen && phase % 2 == 1;
    };
    do {
      while (watch_until(has_news)) {
        // The caller either waits for this thread, or has closed the launch before this thread looks again.
        ++working_;
        if (seen = phase_; seen % 2 == 1) {
          std::fesetenv(&rounding_);
          keep_failure([&] { work(tbb::this_task_arena::current_thread_index()); });
        }
        if (--working_ == 0) working_.notify_one();
      }
      --helpers_;
    } while (has_news() && enlist(parts_.size() - 1));  // a launch that has just begun counted on this thread
    std::fesetenv(&own_rounding);
  }

  void work(std::size_t own_part) {
    for (std::size_t step = 0; step < parts_.size(); ++step)
      finish(parts_[(own_part + step) % parts_.size()]);
  }

  void finish(Part& part) {
    for (std::size_t begin = part.next.load(std::memory_order_relaxed); begin < part.end && !has_failed_;) {
      const std::size_t rest = part.end - begin;
      const std::size_t end = begin + std::min(std::max(rest / pieces_in_rest, least_piece_), rest);
      if (!part.next.compare_exchange_weak(begin, end, std::memory_order_relaxed)) continue;
      (*run_)(begin, end);
      begin = part.next.load(std::memory_order_relaxed);
    }
  }

  tbb::task_arena& arena_;
  std::vector<Part> parts_;
  const RunPiece* run_ = nullptr;
  std::size_t least_piece_ = 1;
  std::fenv_t rounding_{};
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
  alignas(line_pair_bytes) std::atomic<std::uint64_t> phase_ = 0;  // odd while a launch is open to helpers
  alignas(line_pair_bytes) std::atomic<unsigned> working_ = 0;     // helpers inside a launch
  std::atomic<unsigned> helpers_ = 0;  // those too that watch, or are on their way
};

/// A crew that no other thread is using. Crews are never destroyed, so a loop can run while the process
/// exits.
class HiredCrew {
 public:
  explicit HiredCrew(unsigned threads) {
    [[maybe_unused]] static const auto* stacks =
        new tbb::global_control(tbb::global_control::thread_stack_size, thread_stack_bytes);
    static auto& pools = *new std::map<unsigned, Pool>;
    const std::scoped_lock lock(mutex);
    pool_ = &pools.try_emplace(threads, tbb::task_arena(static_cast<int>(threads))).first->second;
    if (pool_->idle.empty()) pool_->idle.push_back(new Crew(pool_->arena));
    crew_ = pool_->idle.back();
    pool_->idle.pop_back();
  }
  HiredCrew(const HiredCrew&) = delete;
  HiredCrew& operator=(const HiredCrew&) = delete;
  ~HiredCrew() {
    const std::scoped_lock lock(mutex);
    pool_->idle.push_back(crew_);
  }

  Crew* operator->() const { return crew_; }

 private:
  struct Pool {
    tbb::task_arena arena;
    std::vector<Crew*> idle;
  };

  static inline std::mutex mutex;
  Pool* pool_;
  Crew* crew_;
};

}  // namespace

void share_out(unsigned threads, std::size_t count, std::size_t least_piece, const RunPiece& run) {
  HiredCrew(threads)->share_out(count, least_piece, run);
}

}  // namespace ferry::runtime
