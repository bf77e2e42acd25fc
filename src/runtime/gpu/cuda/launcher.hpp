// Starts kernels in a stream. The driver takes longer over a launch than a short kernel runs, so a burst of
// those is held back and sent in *bundles*. A bundle that keeps coming back becomes a graph, which the driver
// starts for about the price of one kernel.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/gpu/cuda/driver.hpp"

namespace ferry::runtime::cuda {

struct Grid {
  Handle function;
  unsigned blocks;
  unsigned block_threads;
  unsigned shared_bytes;

  auto operator<=>(const Grid&) const = default;
};

/// Any thread may use it, in the stream's context.
class Launcher {
 public:
  Launcher(const Driver& driver, Handle stream) : driver_(driver), stream_(stream) {}

  /// `words` are the kernel's one parameter.
  void start(const Grid& grid, std::span<const std::uint64_t> words);
  /// The same for a kernel that should take so many seconds, and may be held. `now` is in seconds too.
  void start_or_hold(const Grid& grid, std::span<const std::uint64_t> words, double seconds, double now);

  /// Must come before anything else goes into the stream. If it fails, what it has not sent stays held, so
  /// nothing can overtake that.
  void send_held();
  /// The host has waited, so it will probably soon wait again.
  void end_burst() { burst_.store(0, std::memory_order_relaxed); }
  /// Must come before a kernel is unloaded, since another may get its handle.
  void forget_bundles() noexcept;

 private:
  struct Bundle {
    unsigned sightings = 0;
    std::uint64_t last_seen = 0;  // on the clock of `bundles_sent_`
    Handle graph = nullptr;
    Handle executable = nullptr;
    std::vector<Handle> nodes;
    std::vector<std::vector<std::uint64_t>> words;  // that the executable's nodes have
  };

  void launch(const Grid& grid, std::span<const std::uint64_t> words);
  void hold(const Grid& grid, std::span<const std::uint64_t> words);
  void send();
  Bundle* find_bundle();
  bool build_graph(Bundle& bundle);
  bool launch_graph(Bundle& bundle);
  void destroy_graph(Bundle& bundle) const;

  const Driver& driver_;
  Handle stream_;
  std::atomic<unsigned> burst_ = 0;  // short kernels in quick succession
  std::atomic<bool> holds_any_ = false;

  std::mutex mutex_;  // for all below
  double last_start_ = 0;
  std::vector<Grid> held_;
  std::vector<std::vector<std::uint64_t>> held_words_;  // it never shrinks, so that holding allocates nothing
  double held_seconds_ = 0;
  std::map<std::vector<Grid>, Bundle> bundles_;
  std::uint64_t bundles_sent_ = 0;
};

}  // namespace ferry::runtime::cuda
