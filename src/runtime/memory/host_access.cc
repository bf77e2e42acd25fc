#include "runtime/memory/host_access.hpp"

#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "base/threads/entry.hpp"
#include "base/threads/large_stack.hpp"
#include "runtime/memory/faults.hpp"
#include "runtime/memory/residency.hpp"

namespace ferry::runtime {
namespace {

constinit std::atomic<std::uint64_t> host_loops = 1;
constinit std::atomic<unsigned> wanting_all_at_home = 0;

void evict(Block& block) {
  Residency& residency = Residency::of(block);
  const std::scoped_lock lock(residency.mutex);
  residency.evict();
}

void bring_home(Block& block, Interval bytes, bool for_writing) {
  serve([&] {
    Residency& residency = Residency::of(block);
    const std::scoped_lock lock(residency.mutex);
    residency.bring_home(intersection(pages_around(bytes), block.pages), for_writing);
  });
}

bool add_pin(Block& block) {
  ++block.pins;
  block.zeros_at.store(0, std::memory_order_relaxed);
  return block.is_resident;
}

/// A child has no use of the GPU. Handlers that are registered first run last before a fork, so by now no
/// other thread is inside the runtime.
void bring_all_home_for_fork() {
  const std::vector<Block*> blocks = resident_blocks();
  if (blocks.empty()) return;
  const int error_number = errno;
  or_stop([&] {
    with_passing_stack(1 << 20, [&] { std::ranges::for_each(blocks, [](Block* block) { evict(*block); }); });
  });
  errno = error_number;
}

[[gnu::constructor(101)]] void watch_for_forks() {
  pthread_atfork(bring_all_home_for_fork, nullptr, nullptr);
}

}  // namespace

void serve(const std::function<void()>& work) {
  const SignalShield shield;
  run_inside_runtime(work);
}

void stop_for_lost_memory(const std::exception& failure) {
  std::fprintf(stderr, "ferry: the program needs memory whose only copy is on a GPU, but %s\n",
               failure.what());
  std::abort();
}

bool HostAccess::pin(Block& block) {
  few_count_ < few_.size() ? void(few_[few_count_++] = &block) : more_.push_back(&block);
  return add_pin(block);
}

void HostAccess::add(Interval bytes, bool for_writing) {
  for_each_block_in(bytes, [&](Block& block) {
    if (pin(block)) bring_home(block, bytes, for_writing);
  });
}

void HostAccess::add_whole(Block& block) {
  if (pin(block)) serve([&] { evict(block); });
}

void HostAccess::clear() {
  while (few_count_ != 0) unpin_block(*few_[--few_count_]);
  for (Block* block : more_) unpin_block(*block);
  more_.clear();
}

void pin_block(Block& block, bool for_writing) {
  try {
    if (add_pin(block)) bring_home(block, block.pages, for_writing);
  } catch (...) {
    unpin_block(block);
    throw;
  }
}

HostLoop::HostLoop() {
  host_loops.fetch_add(1, std::memory_order_relaxed);
  for (Block* block : resident_blocks(true)) unguarded_.add_whole(*block);
}

HostLoop::~HostLoop() { host_loops.fetch_add(1, std::memory_order_relaxed); }

std::uint64_t count_host_loops() { return host_loops; }

void bar_block(Block& block, const char* why) {
  block.bar = why;
  if (block.is_resident) serve_or_stop([&] { evict(block); });
}

void end_block(Block& block, bool keep_contents) {
  Residency* residency = block.residency;
  block.bar = "it has been freed";
  if (!block.is_resident) {
    if (residency != nullptr) residency->history.clear();
    return remove_block(block);
  }
  serve_or_stop([&] {
    const std::scoped_lock lock(residency->mutex);
    keep_contents ? residency->evict() : residency->discard();
    residency->history.clear();
    remove_block(block);
  });
}

AllAtHome::AllAtHome() {
  ++wanting_all_at_home;
  serve_or_stop([] {
    for (Block* block : resident_blocks()) {
      if (block->kind != Block::array) evict(*block);
    }
  });
}

AllAtHome::~AllAtHome() { --wanting_all_at_home; }

bool AllAtHome::is_wanted() { return wanting_all_at_home != 0; }

void wait_for_resident_blocks() {
  serve_or_stop([] {
    for (Block* block : resident_blocks()) {
      Residency& residency = Residency::of(*block);
      const std::shared_lock lock(residency.mutex);
      residency.wait_for_devices();
    }
  });
}

}  // namespace ferry::runtime
