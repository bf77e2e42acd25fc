// Ways for the host to use blocks where no fault can tell ferry: in system calls, views and ferry's own
// copies.
#pragma once

#include <array>
#include <functional>

#include "runtime/memory/block.hpp"

namespace ferry::runtime {

/// Runs work that takes a block's lock, from any thread and with any stack.
void serve(const std::function<void()>& work);

[[noreturn]] void stop_for_lost_memory(const std::exception& failure);

/// A wrapper or a fault cannot report a failure, and to go on would be to use old bytes.
void or_stop(const auto& work) noexcept {
  try {
    work();
  } catch (const std::exception& failure) {
    stop_for_lost_memory(failure);
  }
}

void serve_or_stop(const auto& work) noexcept {
  or_stop([&] { serve(std::cref(work)); });
}

/// While it lasts, the bytes that were added are current on the host, and no launch takes their blocks.
class HostAccess {
 public:
  HostAccess() = default;
  HostAccess(const HostAccess&) = delete;
  HostAccess& operator=(const HostAccess&) = delete;
  ~HostAccess() { clear(); }

  void add(Interval bytes, bool for_writing);
  /// The same for all of the block, which then leaves the devices.
  void add_whole(Block& block);
  void clear();

 private:
  /// Returns whether the block is resident.
  bool pin(Block& block);

  // Most need no allocation, which a signal handler must not make.
  std::array<Block*, 4> few_{};
  std::size_t few_count_ = 0;
  std::vector<Block*> more_;
};

/// For a pin that outlasts a scope.
void pin_block(Block& block, bool for_writing);
inline void unpin_block(Block& block) { --block.pins; }

/// While it lasts, host threads run items, which may follow a pointer into any block.
class HostLoop {
 public:
  HostLoop();
  HostLoop(const HostLoop&) = delete;
  HostLoop& operator=(const HostLoop&) = delete;
  ~HostLoop();

 private:
  HostAccess unguarded_;
};

/// Never 0. It changes when a HostLoop begins or ends.
std::uint64_t count_host_loops();

/// Brings a block home, and has launches copy it for the rest of its life.
void bar_block(Block& block, const char* why);
/// Takes it out of the table. Unless `keep_contents`, nothing is fetched.
void end_block(Block& block, bool keep_contents);

/// While it lasts, every block but a ferry::Array is at home.
class AllAtHome {
 public:
  AllAtHome();
  AllAtHome(const AllAtHome&) = delete;
  AllAtHome& operator=(const AllAtHome&) = delete;
  ~AllAtHome();

  static bool is_wanted();
};

/// Returns once devices have done all that they were given for those.
void wait_for_resident_blocks();

}  // namespace ferry::runtime
