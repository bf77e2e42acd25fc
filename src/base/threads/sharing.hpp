// Shares a range among the caller and the pool's threads. The caller waits only for threads that have taken a
// piece, so it finishes alone if all others are busy or blocked. Calls may nest.
//
// Each thread has the same part of the range in every launch, so its data may still be in that core's cache.
// It takes ever smaller pieces from the front of its part, and of the others' parts if they lag. A thread
// that has finished watches for the next launch for a moment before it returns to the pool, since waking it
// costs more than a step of a small simulation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace ferry::runtime {

using RunPiece = std::function<void(std::size_t begin, std::size_t end)>;

enum class Work {
  items,
  brief_items,  // that should end before taking over another thread's part could pay
  /// A thread that helps with ferry's own work takes no signal meanwhile. The program's handler could touch a
  /// block whose lock the waiting caller holds.
  own,
};

/// Runs the numbers below `count`, with this thread's help and its rounding mode. A piece has at least
/// `least_piece` of them, unless it ends a part. The first exception ends the launch, and so does `exit`.
void share_out(unsigned threads, std::size_t count, std::size_t least_piece, const RunPiece& run,
               Work kind = Work::items);

/// Threads of the program's own that wait for one of them, and can take the pool's place meanwhile.
class Volunteers {
 public:
  /// For so many threads, this one included. It is never destroyed.
  static Volunteers& of_this_thread(unsigned threads);

  /// Has the others call `help`, and runs the leader's own share meanwhile.
  using Rouse = std::function<void(const std::function<void()>& own_share)>;

  /// While the work runs, this thread's `share_out` calls `rouse`, and leaves the pool alone.
  /// `is_joined` says that `rouse` returns only once the others have been there.
  virtual void lead(const std::function<void()>& work, const Rouse& rouse, bool is_joined) = 0;
  /// `seen` begins as 0, and is the volunteer's memory of the last range. `number` counts from 1.
  virtual bool has_work(std::uint64_t seen) const = 0;
  virtual bool help(unsigned number, std::uint64_t& seen) = 0;

 protected:
  ~Volunteers() = default;
};

/// For ferry's own work, such as copying: calls `run(k)` for each k below `count`.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& run,
                  unsigned most_threads = ~0U);

/// Holds every later `parallel_for` to so many threads.
void limit_own_threads(unsigned threads);

/// Whether another piece of the range that this thread works on has failed.
bool sharing_has_failed();

}  // namespace ferry::runtime
