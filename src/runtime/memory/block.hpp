// A block is a large stretch of whole pages whose birth and death ferry hears of, so that it may stay on a
// device between launches.
//
//   | margin | pages | margin |     all three are its span
//
// Nothing else lives in a margin. So a range that reaches into one, as that of a guarded a[i - w] does, is
// still this block's alone.
//
// The table takes no lock, since signal handlers and every `free` consult it. A Block is never destroyed:
// when its memory dies, it waits for the next that begins at about the same address.
#pragma once

#include <atomic>

#include "base/intervals.hpp"

namespace ferry::runtime {

class Residency;

/// It starts as zeros.
struct Block {
  enum Kind : std::uint8_t { heap, mapped, static_array, array, promised };

  static constexpr std::uint64_t least_span = 32 << 10;
  static constexpr std::uint64_t largest_span = std::uint64_t{1} << 42;

  Interval span() const { return {span_begin, span_end}; }

  std::atomic<Address> span_begin;
  std::atomic<Address> span_end;  // 0 once it has died
  Interval pages;
  void* allocation;  // of a heap block: what the program's allocator returned
  Kind kind;
  bool has_huge_pages;              // or will have, as they are touched
  std::uint16_t small_size;         // what was asked for, if that was less than `least_span`
  std::atomic<std::uint32_t> life;  // counts the blocks that have died here

  /// While the host has pinned it, no launch may take it.
  std::atomic<std::uint32_t> pins;
  /// Set before a launch looks at the pins, and read after adding one.
  std::atomic<bool> is_resident;
  /// If not null, why it must stay on the host for good.
  std::atomic<const char*> bar;
  /// It holds zeros if this still equals `count_host_loops()`.
  std::atomic<std::uint64_t> zeros_at;
  std::atomic<Residency*> residency;  // made when a launch first uses it
};

/// Null if the span is too short or too long, or meets another block's.
Block* add_block(Block::Kind kind, Interval pages, Interval span, void* allocation = nullptr);
void remove_block(Block& block);

/// The block whose span holds the address, if any.
Block* block_at(Address address);
/// The lowest block whose span meets the interval, if any.
Block* first_block_in(Interval interval);

void for_each_block_in(Interval interval, const auto& visit) {
  while (Block* block = first_block_in(interval)) {
    interval.begin = std::max(interval.begin + 1, block->span().end);
    visit(*block);
  }
}

}  // namespace ferry::runtime
