#include "runtime/memory/admission.hpp"

#include <memory>
#include <mutex>

#include "runtime/memory/faults.hpp"
#include "runtime/memory/host_access.hpp"
#include "runtime/memory/residency.hpp"
#include "runtime/memory/tracking.hpp"

namespace ferry::runtime {
namespace {

constexpr unsigned most_strikes = 2;
constexpr unsigned launches_between_tries = 7;  // a try that fails costs about half a launch more

constinit std::atomic<std::uint64_t> launches = 0;

/// A program's own operator new may carve ferry's objects out of a block, and serving a fault needs those.
bool holds_own_objects() {
  return std::ranges::any_of(std::initializer_list<std::size_t>{16, 64, 256, 4096}, [](std::size_t size) {
    void* volatile probe = ::operator new(size);
    const bool is_in_block = block_at(address_of(probe)) != nullptr;
    ::operator delete(probe, size);
    return is_in_block;
  });
}

bool is_promised(const Block& block) {
  return block.kind == Block::array || block.residency.load()->history.promises != 0;
}

}  // namespace

std::uint64_t next_launch_number() { return ++launches; }

std::uint64_t count_gpu_launches() { return launches.load(std::memory_order_relaxed); }

const char* why_held_by_host(const Block& block) {
  if (block.pins != 0) return block.kind == Block::array ? "a view of it is open" : "the host is using it";
  if (const char* why = block.bar) return why;
  if (block.kind != Block::array && AllAtHome::is_wanted()) return "the host is in a call that may use it";
  return is_promised(block) ? nullptr : why_all_are_copied();
}

const char* why_copied(Block& block, std::uint64_t launch, bool may_stay_at_once) {
  Residency& residency = Residency::of(block);
  BlockHistory& history = residency.history;
  history.last_use.store(launch, std::memory_order_relaxed);
  if (const char* why = why_held_by_host(block); why != nullptr || is_promised(block)) return why;
  if (block.is_resident) {
    history.strikes.store(residency.was_mostly_taken_back() ? history.strikes + 1 : 0,
                          std::memory_order_relaxed);
    if (history.strikes < most_strikes) return nullptr;
    history.launches_to_wait = launches_between_tries;
  }
  if (may_stay_at_once && history.strikes == 0 && history.launches_to_wait == 1) history.launches_to_wait = 0;
  if (const unsigned waiting = history.launches_to_wait; waiting != 0) {
    history.launches_to_wait = waiting - 1;
    return history.strikes != 0 ? "the host uses most of it between launches"
           : waiting == 1       ? "this is its first launch"
                                : "the device has been short of memory";
  }
  if (!can_guard_another()) return "too many blocks are on the device already";
  return holds_own_objects() ? "the program's operator new keeps its objects in such blocks" : nullptr;
}

bool should_guard() {
  if (why_no_faults() != nullptr || !can_guard_another()) return false;
  start_serving_faults();
  return true;
}

void evict_ordinary_blocks() {
  constexpr unsigned launches_after_shortage = 256;
  for (Block* block : resident_blocks()) {
    if (block->kind == Block::array) continue;
    HostAccess().add_whole(*block);
    Residency::of(*block).history.launches_to_wait = launches_after_shortage;
  }
}

bool evict_oldest(Store& store, std::uint64_t used_before) {
  std::vector<std::pair<std::uint64_t, Residency*>> by_age;
  for (Block* block : resident_blocks()) {
    Residency& residency = Residency::of(*block);
    if (residency.history.last_use < used_before) by_age.emplace_back(residency.history.last_use, &residency);
  }
  std::ranges::sort(by_age);
  return std::ranges::any_of(by_age, [&](const auto& entry) {
    const std::unique_lock lock(entry.second->mutex, std::try_to_lock);
    if (!lock || !entry.second->is_on(store)) return false;
    entry.second->evict();
    return true;
  });
}

}  // namespace ferry::runtime
