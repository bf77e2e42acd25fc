// A launch as a sequence of kernels, with temporaries that only the GPU has.
// Compiled programs hold these layouts, so they never change.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ferry/loop.hpp"

namespace ferry::detail {

/// Of memory that the host has no copy of.
using CardAddress = std::uint64_t;

/// A *tile* is so many neighbouring items, which run together as its *lanes*.
inline constexpr unsigned tile_lanes = 256;
inline constexpr std::size_t most_tile_bytes = 39 << 10;

/// How a kernel's items work together.
struct Tiling {
  std::size_t shared_bytes = 0;  // for each tile; if 0, there are no tiles
  CardAddress board = 0;         // where tiles leave word for later ones; it is zeroed first
  std::size_t board_bytes = 0;
};

/// A GPU, for the length of one sequence.
class __attribute__((visibility("default"))) Card {
 public:
  static constexpr std::size_t mailbox_bytes = 1024;

  /// How many items keep it busy, even if each is heavy and some are heavier.
  virtual std::size_t enough_items() const = 0;
  /// Once for each sequence. Returns 0 if there is no room.
  virtual CardAddress reserve(std::size_t bytes) = 0;
  /// Room for a last kernel's results, which is slow to write and quick to fetch.
  virtual CardAddress mailbox() = 0;
  /// False if an item fails, or the GPU cannot run it all at once. The program's memory is then unchanged.
  virtual bool run(const Loop& loop, const Tiling& tiling) = 0;
  /// Waits for the kernels so far.
  virtual void fetch(void* to, CardAddress from, std::size_t bytes) = 0;

 protected:
  ~Card() = default;
};

/// What a GPU that is given all of a loop does besides. Either function may be null.
struct Sequence {
  void* context = nullptr;
  /// In place of the loop. Returns how many of its items that was worth, or 0 to have it run after all.
  std::size_t (*replace)(void* context, Card& card) = nullptr;
  /// After the loop, in place of downloading its one column.
  void (*follow)(void* context, Card& card, CardAddress column) = nullptr;
};

void launch_sequence(const Loop& loop, const Sequence& sequence, Device device, unsigned threads,
                     bool verbose);

/// Calls `replace` if the device is a GPU, or is `auto` and a GPU holds `data`. Returns whether that did the
/// job.
bool try_sequence(const Sequence& sequence, const void* data, Device device, bool verbose);

}  // namespace ferry::detail
