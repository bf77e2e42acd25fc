// What the host and a GPU kernel share during a round.
#pragma once

#include <bit>
#include <cstdint>

#include "format/hash.hpp"

namespace ferry::abi {

inline constexpr unsigned block_threads = 256;  // at most

/// The mask has no lower bits. An unchecked access is translated by way of an address up to a page away, so
/// its range must keep that far from where these bits change.
inline constexpr unsigned lowest_mask_bit = 43;

// The page table has two levels, over the 47 bits of a host address:
//   | 17 bits: directory entry, a leaf's number | 18 bits: Page in the leaf | 12 bits: byte |
// Leaf 0 is all absent. One more directory entry stands for every address of more than 47 bits.
inline constexpr Address address_limit = Address{1} << 47;
inline constexpr unsigned page_bits = 12;
inline constexpr unsigned leaf_bits = 18;
inline constexpr std::uint64_t page_size = 1 << page_bits;
inline constexpr std::uint64_t leaf_pages = 1 << leaf_bits;
inline constexpr std::uint64_t directory_size = (1 << 17) + 1;

enum class PageState : std::uint8_t {
  absent,
  read_only,
  watched,  // holds frozen bytes, so each store is compared with them
  watched_dirty,
  clean,
  dirty
};

struct Page {
  PageState state;
  bool atomic;  // apart from the state, so that threads can set both without a lock
};

/// Host addresses from `begin` up to `end`.
struct Interval {
  Address begin;
  Address end;

  auto operator<=>(const Interval&) const = default;
};

enum class StopReason : std::uint32_t {
  absent_page,
  absent_target,
  frozen_written,
  misaligned,
  heap_full,
  pool_empty,
  log_full,
  stack_full,
  read_only_page,
  // These are told apart by their site, and report the first item to reach it.
  bad_division,
  refused,
  raised,
  waited_long,  // these two as waiting.hpp describes
  lock_held,
  frames_full,  // of a recursive function's explicit stack
  complaint     // the kernel was compiled without the code that writes to the standard error
};

struct Stop {
  std::uint64_t claimed;
  Address address;
  std::uint64_t size;
  std::uint64_t inverted_item;  // ~item, so that a zeroed slot and a maximum keep the first item
  std::uint32_t site;
  StopReason reason;
};

/// Stops share a hash table. One that loses its slot comes again in the next round.
inline constexpr std::uint32_t stop_slots = 8191;

// Blocks come in classes of 16, 32, 48, 64, 96, 128, 192... bytes. From `first_aligned_class` on they are
// powers of two, aligned to their size or a page.
inline constexpr unsigned first_aligned_class = 64;
inline constexpr unsigned block_classes = 96;
inline constexpr std::uint64_t largest_block = std::uint64_t{1} << 35;

constexpr std::uint64_t block_size(unsigned block_class) {
  if (block_class >= first_aligned_class) return std::uint64_t{16} << (block_class - first_aligned_class);
  return block_class == 0 ? 16 : std::uint64_t{block_class % 2 == 1 ? 32U : 48U} << (block_class - 1) / 2;
}

constexpr std::uint64_t block_alignment(unsigned block_class) {
  if (block_class < first_aligned_class) return 16;
  return block_size(block_class) < page_size ? block_size(block_class) : page_size;
}

constexpr unsigned class_of_block(std::uint64_t size, std::uint64_t alignment) {
  if (size < alignment) size = alignment;
  if (size <= 16) return 0;
  const unsigned bits = std::bit_width(size - 1);
  if (alignment > 16) return first_aligned_class + bits - 4;
  const unsigned power_of_two = 2 * bits - 9;
  return bits > 5 && size <= block_size(power_of_two - 1) ? power_of_two - 1 : power_of_two;
}

/// One thread's free blocks of one class. The table is indexed [class][thread].
struct FreeList {
  std::uint32_t head;  // 0 if empty
  std::int32_t live;   // allocated less freed
};

/// A real block of the host's allocator, lent to the loop because blocks of its class outlive the launch.
struct PoolBlock {
  Address address;
  std::uint32_t next;
  std::uint32_t live;
};

/// One class's blocks, sorted by address.
struct Pool {
  std::uint32_t first;
  std::uint32_t count;
};

/// Zeroed before a round, and read after it.
struct Outcome {
  std::uint32_t stopped;
  std::uint64_t heap_used;
  std::uint64_t log_used;
  std::int64_t live_blocks[block_classes];
  std::uint64_t new_blocks[block_classes];  // taken from the heap or the pool rather than a free list
};

/// A kernel's parameter, which is cheap to change. Its argument words follow.
struct Items {
  std::uint64_t first;
  std::uint64_t end;
};

/// A kernel's constant memory, which seldom changes. Addresses are the device's, except where marked.
struct LaunchBlock {
  std::uint64_t threads;  // for a kernel with a heap or with lanes; any other has one for each item
  std::uint64_t stack_bytes;
  Address mask;
  Address outcome;
  Address stops;
  Address directory;
  Address leaves;
  Address frozen;  // sorted, disjoint intervals
  std::uint64_t frozen_count;
  Address free_lists;
  Address pools;  // 0 if there are none
  Address pool_blocks;
  Interval heap;  // host addresses that only the device has memory for
  Interval log;   // the same

  bool operator==(const LaunchBlock&) const = default;
};

/// What a worker of the emulated device tells the kernel about itself.
struct EmulatedThread {
  std::uint64_t number;
  Interval stack;
  void (*exit)();
  // For a lane of a tile.
  void (*barrier)() = nullptr;
  void (*pause)() = nullptr;
  void* tile_memory = nullptr;
};

}  // namespace ferry::abi
