#include "runtime/interpose/heap.hpp"

#include <pthread.h>

#include <cstdlib>
#include <cstring>
#include <mutex>

#include "base/threads/entry.hpp"
#include "runtime/memory/admission.hpp"
#include "runtime/memory/host_access.hpp"
#include "runtime/memory/residency.hpp"
#include "runtime/memory/wrapped.hpp"

namespace ferry::runtime {
namespace {

FERRY_WRAPPED(malloc);
FERRY_WRAPPED(calloc);
FERRY_WRAPPED(free);
FERRY_WRAPPED(memset);

constexpr std::uint64_t most_kept_on_host = 16 << 20;  // of one freed block
constexpr std::uint64_t largest_margin = 64 << 20;
constexpr std::uint64_t largest_size = Block::largest_span / 2;

/// Enough for one plane of a grid that has sixteen.
std::uint64_t margin_for(std::uint64_t size) {
  const std::uint64_t lacking = Block::least_span - std::min(size, Block::least_span);
  return std::min(round_up_to_page(std::max(size / 16, lacking / 2)), largest_margin);
}

/// A loop over small arrays, such as a multigrid's coarsest levels, would have to copy them and wait. But a
/// block costs more than a small allocation does, so few get one: not the many rows of one size in a matrix,
/// and none once many have been freed unused.
class SmallBlocks {
 public:
  bool are_given_up() const { return freed_unused_.load(std::memory_order_relaxed) >= most_freed_unused; }

  bool try_add(std::size_t size) {
    std::atomic<unsigned>& alike = count_like(size);
    if (live_.load(std::memory_order_relaxed) >= most_live ||
        alike.load(std::memory_order_relaxed) >= most_alike)
      return false;
    ++live_, ++alike;
    return true;
  }
  void remove(std::size_t size) { --live_, --count_like(size), ++freed_unused_; }

 private:
  static constexpr unsigned most_live = 384;
  static constexpr unsigned most_alike = 16;
  static constexpr unsigned most_freed_unused = 4096;

  std::atomic<unsigned>& count_like(std::size_t size) { return alike_[size / 8 % alike_.size()]; }

  std::array<std::atomic<unsigned>, 251> alike_{};
  std::atomic<unsigned> live_ = 0;
  std::atomic<unsigned> freed_unused_ = 0;
};
constinit SmallBlocks small_blocks;

void release(Block& block) {
  void* allocation = block.allocation;
  if (block.small_size != 0) small_blocks.remove(block.small_size);
  end_block(block, false);
  next_free(allocation);
}

/// Freed blocks that launches have used, kept for the next allocation of their size. A temporary that is made
/// in every step then keeps its memory on the device and its protection, and costs no system call.
class SpareBlocks {
 public:
  Block* take(std::uint64_t size, std::size_t alignment) {
    if (count_.load(std::memory_order_relaxed) == 0 || alignment > abi::page_size) return nullptr;
    const InsideRuntime inside;
    const std::scoped_lock lock(mutex_);
    std::size_t best = count_;
    for (std::size_t k = 0; k < count_; ++k) {
      const std::uint64_t has = sizes_[k];
      const std::uint64_t slack = size >= least_large_block ? size / 8 + abi::page_size : 0;
      if (has >= size && has - size <= slack && (best == count_ || has <= sizes_[best])) best = k;
    }
    return best != count_ ? remove(best) : nullptr;
  }

  void give(Block& block) {
    const InsideRuntime inside;
    std::unique_lock lock(mutex_);
    while (count_ == blocks_.size() || bytes_ + cost_of(block) > most_bytes) {
      lock.unlock();
      release_one();
      lock.lock();
    }
    sizes_[count_] = block.small_size != 0 ? block.small_size : size_of(block.pages);
    blocks_[count_++] = &block;
    bytes_ += cost_of(block);
  }

  /// Returns whether there was any.
  bool release_one() {
    const InsideRuntime inside;
    std::unique_lock lock(mutex_);
    Block* oldest = count_ != 0 ? remove(0) : nullptr;
    lock.unlock();
    if (oldest != nullptr) release(*oldest);
    return oldest != nullptr;
  }

 private:
  static constexpr std::size_t most_blocks = 512;
  static constexpr std::uint64_t most_bytes = 48 * most_kept_on_host;

  static std::uint64_t cost_of(const Block& block) {
    return std::min(size_of(block.pages), most_kept_on_host);
  }

  Block* remove(std::size_t index) {
    Block* block = blocks_[index];
    bytes_ -= cost_of(*block);
    std::shift_left(sizes_.begin() + index, sizes_.begin() + count_, 1);
    std::shift_left(blocks_.begin() + index, blocks_.begin() + count_--, 1);
    return block;
  }

  std::mutex mutex_;
  std::array<Block*, most_blocks> blocks_{};  // the oldest first
  std::array<std::uint64_t, most_blocks> sizes_{};
  std::uint64_t bytes_ = 0;
  std::atomic<std::size_t> count_ = 0;
};
constinit SpareBlocks spare_blocks;

/// Each thread's latest freed block that no launch has seen. Entering a block in the table takes several
/// times as long as the allocator does, which a program that stays on the CPU would pay for each temporary.
class IdleBlocks {
 public:
  Block* take(std::uint64_t size, std::size_t alignment) {
    if (size > largest || alignment > abi::page_size) return nullptr;
    Block* block = own_slot().exchange(nullptr);
    if (block == nullptr || size_of(block->pages) == round_up_to_page(size)) return block;
    release(*block);
    return nullptr;
  }

  /// Releases it, or the one before.
  void give(Block& block) {
    const bool is_plain = block.residency == nullptr && block.pins == 0 && block.bar == nullptr;
    const bool is_kept = is_plain && block.small_size == 0 && size_of(block.pages) <= largest;
    if (Block* unwanted = is_kept ? own_slot().exchange(&block) : &block) release(*unwanted);
  }

 private:
  static constexpr std::uint64_t largest = 2 << 20;

  struct alignas(64) Slot {
    std::atomic<Block*> block;
  };

  /// Threads may share one, so that an ended thread strands nothing.
  std::atomic<Block*>& own_slot() { return slots_[pthread_self() / abi::page_size % slots_.size()].block; }

  std::array<Slot, 31> slots_{};
};
constinit IdleBlocks idle_blocks;

Block* carve(std::uint64_t size, std::uint64_t alignment, bool is_zeroed) {
  const std::uint64_t margin = margin_for(size);
  const std::uint64_t total = size + 2 * margin + alignment;
  void* allocation = nullptr;
  do {
    allocation = is_zeroed ? next_calloc(1, total) : next_malloc(total);
  } while (allocation == nullptr && spare_blocks.release_one());
  if (allocation == nullptr) return nullptr;
  const Address begin = (address_of(allocation) + margin + alignment - 1) & -alignment;
  Block* block =
      add_block(Block::heap, bytes_at(begin, size), {begin - margin, begin + size + margin}, allocation);
  if (block == nullptr) next_free(allocation);
  return block;
}

Block* new_block(std::size_t size, std::size_t alignment, bool is_zeroed) {
  const bool is_small = size < least_large_block;
  if (is_small && !small_blocks.try_add(size)) return nullptr;
  Block* block = carve(round_up_to_page(size), std::max(alignment, abi::page_size), is_zeroed);
  if (is_small) block != nullptr ? void(block->small_size = size) : small_blocks.remove(size);
  return block;
}

}  // namespace

void* allocate_block(std::size_t size, std::size_t alignment, bool is_zeroed) {
  if (size > largest_size || alignment > largest_size ||
      (size < least_large_block && small_blocks.are_given_up()))
    return nullptr;
  const int error_number = errno;
  const Block* block = spare_blocks.take(size, alignment);
  if (block == nullptr && size >= least_large_block) block = idle_blocks.take(size, alignment);
  if (block != nullptr && is_zeroed) fill_memory(bytes_at(block->pages.begin, size), 0);
  if (block == nullptr) block = new_block(size, alignment, is_zeroed);
  errno = error_number;
  return block != nullptr ? pointer_to(block->pages.begin) : nullptr;
}

void* resize_block(Block& block, std::size_t size) {
  const Interval pages = block.pages;
  if (size <= size_of(pages) && size >= size_of(pages) / 2) return pointer_to(pages.begin);
  // With room to spare, a buffer that grows by small steps is not copied in each.
  const std::uint64_t roomy =
      size > size_of(pages) ? std::max(size, size_of(pages) + size_of(pages) / 4) : size;
  void* resized = size >= least_large_block ? allocate_block(roomy, 0, false) : nullptr;
  if (resized == nullptr) resized = next_malloc(size);
  if (resized == nullptr) return nullptr;
  {
    HostAccess access;
    const Interval kept = bytes_at(pages.begin, std::min<std::uint64_t>(size, size_of(pages)));
    serve_or_stop([&] {
      access.add_whole(block);
      access.add(bytes_at(address_of(resized), size), true);
      move_contents(kept, address_of(resized));
    });
  }
  release(block);
  return resized;
}

void free_block(Block& block) {
  Residency* residency = block.residency;
  if (residency == nullptr || residency->history.last_use == 0 || residency->history.promises != 0 ||
      why_held_by_host(block) != nullptr) {
    return idle_blocks.give(block);
  }
  serve_or_stop([&] {
    const std::scoped_lock lock(residency->mutex);
    residency->history.last_use = 0;
    if (block.is_resident) residency->make_blank();
    if (size_of(block.pages) > most_kept_on_host) residency->drop_unused_pages();
  });
  spare_blocks.give(block);
}

void fill_memory(Interval bytes, unsigned char value) {
  const auto fill = [&](Interval part) { next_memset(pointer_to(part.begin), value, size_of(part)); };
  Block* block = block_at(bytes.begin);
  if (block == nullptr || !block->is_resident || is_inside_runtime()) return fill(bytes);
  Intervals rest{bytes};
  serve_or_stop([&] {
    Residency& residency = Residency::of(*block);
    const std::scoped_lock lock(residency.mutex);
    if (why_held_by_host(*block) == nullptr) rest = residency.fill_on_device(bytes, value);
  });
  std::ranges::for_each(rest, fill);
}

}  // namespace ferry::runtime
