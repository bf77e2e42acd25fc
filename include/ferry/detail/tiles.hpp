// What the kernels of a sequence are written with. They run only on a GPU, real or emulated.
//
// All lanes of a tile must reach each barrier. If one has stopped, the others end there, so the user's
// operator never sees a value that was not computed. It never sees a pointer to these memories either.
#pragma once

#include "ferry/detail/passes.hpp"
#include "ferry/detail/sequence.hpp"

#ifdef __clang__
#define FERRY_IN_SPACE(number) __attribute__((address_space(number)))
#define FERRY_CONVERGENT __attribute__((convergent))
#else
#define FERRY_IN_SPACE(number)
#define FERRY_CONVERGENT
#endif

// The kernel's compiler defines these.
extern "C" {
FERRY_CONVERGENT void ferry_device_barrier() noexcept;
void ferry_device_pause() noexcept;
[[gnu::const]] FERRY_IN_SPACE(3) char* ferry_device_tile_memory() noexcept;
}

namespace ferry::detail {

/// Another compiler leaves no IR, so its code has no kernels.
#ifdef __clang__
inline constexpr bool has_kernels = true;
#else
inline constexpr bool has_kernels = false;
#endif

template <class T>
inline constexpr bool fits_tile =
    has_kernels && is_plain_data<T> && std::is_copy_constructible_v<T> && sizeof(T) <= 32;

constexpr std::size_t round_up(std::size_t count, std::size_t step) { return divide_up(count, step) * step; }

/// The widest access of a GPU whose size divides `Bytes`.
template <std::size_t Bytes>
using WordFor = std::conditional_t<
    Bytes % 16 == 0, std::uint64_t __attribute__((vector_size(16))),
    std::conditional_t<Bytes % 8 == 0, std::uint64_t,
                       std::conditional_t<Bytes % 4 == 0, std::uint32_t,
                                          std::conditional_t<Bytes % 2 == 0, std::uint16_t, std::uint8_t>>>>;

/// An array of T at `Stride` bytes, in a memory that ordinary pointers do not reach.
template <class T, std::size_t Stride, class Byte>
struct FarArray {
  using Word = WordFor<sizeof(T) | Stride>;
  static constexpr std::size_t word_count = divide_up(sizeof(T), sizeof(Word));

  template <class Index>
  [[gnu::always_inline]] Room<T> operator[](Index index) const {
    Word words[word_count];
    for (std::size_t k = 0; k < word_count; ++k) words[k] = words_at(start + index * Stride)[k].word;
    Room<T> room;
    std::memcpy(static_cast<void*>(&room), words, sizeof(T));
    return room;
  }

  template <class Index>
  [[gnu::always_inline]] void set(Index index, const T& value) const {
    Word words[word_count];
    std::memcpy(words, static_cast<const void*>(std::addressof(value)), sizeof(T));
    for (std::size_t k = 0; k < word_count; ++k) words_at(start + index * Stride)[k].word = words[k];
  }

  Byte* start;

 private:
  struct [[gnu::may_alias]] Alias {
    Word word;
  };

  [[gnu::always_inline]] static auto words_at(Byte* place) {
    if constexpr (std::is_same_v<Byte, FERRY_IN_SPACE(1) char>) {
      return reinterpret_cast<FERRY_IN_SPACE(1) Alias*>(place);
    } else {
      return reinterpret_cast<FERRY_IN_SPACE(3) Alias*>(place);
    }
  }
};

template <class T>
[[gnu::always_inline]] inline auto on_card(CardAddress address) {
  using Byte = FERRY_IN_SPACE(1) char;
  return FarArray<T, sizeof(T), Byte>{reinterpret_cast<Byte*>(address)};
}

/// `offset` is a multiple of 16, or of the stride.
template <class T, std::size_t Stride = sizeof(T)>
[[gnu::always_inline]] inline auto in_tile(std::size_t offset = 0) {
  return FarArray<T, Stride, FERRY_IN_SPACE(3) char>{ferry_device_tile_memory() + offset};
}

using BoardWord = volatile FERRY_IN_SPACE(1) std::uint64_t;

/// A gap after each run keeps lanes that read neighbouring runs in different banks of a tile's memory.
template <unsigned Run>
constexpr unsigned padded(unsigned index) {
  return index + index / Run;
}

/// How many elements each lane takes, if they are to leave room for `spare` more.
constexpr unsigned depth_for(std::size_t size, std::size_t spare) {
  unsigned depth = 16;
  while (depth > 1 && (tile_lanes * (depth + 1) + spare) * size > most_tile_bytes) depth /= 2;
  return depth;
}

/// Cuts a range into tiles, in which neighbouring lanes take neighbouring elements.
///
/// The bounds in here never bind. They let the host tell how far each index goes, so that no access needs a
/// check.
class TileSpans {
 public:
  TileSpans(std::size_t count, std::size_t length)
      : count(count),
        length(length),
        last(count - 1),
        last_whole_(count >= length ? count - length : 0),
        last_lane_(count >= length ? tile_lanes - 1 : 0),
        last_turn_(count >= length ? length / tile_lanes - 1 : 0) {}

  std::size_t tiles() const { return divide_up(count, length); }
  unsigned length_of(std::size_t tile) const { return at_most(count - tile * length, length); }

  /// Calls `visit(cell, index)` for the lane's share of a tile. That is `Run` elements, and the cells are
  /// padded for runs of as many.
  template <unsigned Run, class Visit>
  [[gnu::always_inline]] void share(std::size_t tile, unsigned lane, Visit visit) const {
    const unsigned here = length_of(tile);
    if (here == length) {
      const std::size_t first = at_most(tile * length, last_whole_) + at_most(lane, last_lane_);
      const std::size_t cell = padded<Run>(lane);
#ifdef __clang__
#pragma unroll Run
#endif
      for (std::size_t turn = 0; turn <= at_most(last_turn_, 63); ++turn)
        visit(cell + turn * padded<Run>(tile_lanes), first + turn * tile_lanes);
    } else {
#pragma GCC unroll 1
      for (unsigned place = lane; place < here; place += tile_lanes)
        visit(padded<Run>(place), at_most(tile * length + place, last));
    }
  }

  /// The same with one copy of a heavy `visit`, from the tile's end. It suits a range of at least one whole
  /// tile.
  template <unsigned Run, class Visit>
  [[gnu::always_inline]] void share_heavy(std::size_t tile, unsigned lane, Visit visit) const {
    const unsigned here = length_of(tile), back = tile_lanes - 1 - lane;
    if (back >= here) return;
    const std::size_t index = at_most((tile + 1) * length, count) - 1 - back;
    const std::size_t cell = padded<Run>(here - 1 - back);
    const std::size_t last_turn = at_most((here - 1 - back) / tile_lanes, length / tile_lanes - 1);
    for (std::size_t turn = 0; turn <= last_turn; ++turn)
      visit(cell - turn * padded<Run>(tile_lanes), index - turn * tile_lanes);
  }

  std::size_t count;
  std::size_t length;
  std::size_t last;

 private:
  std::size_t last_whole_;
  std::size_t last_lane_;
  std::size_t last_turn_;
};

template <class Kernel>
void run_lane(std::size_t index, void* kernel, void* const* /*elements*/) {
  (*static_cast<const Kernel*>(kernel))(index / tile_lanes, static_cast<unsigned>(index % tile_lanes));
  ferry_device_barrier();  // the same threads may go on to another tile
}

template <class Kernel>
bool run_tiles(Card& card, std::size_t tiles, Kernel kernel, const Tiling& tiling) {
  return card.run({tiles * tile_lanes, run_lane<Kernel>, &kernel}, tiling);
}

template <class Kernel>
void run_card_item(std::size_t index, void* kernel, void* const* /*elements*/) {
  (*static_cast<const Kernel*>(kernel))(index);
}

template <class Kernel>
bool run_items(Card& card, std::size_t count, Kernel kernel) {
  return card.run({count, run_card_item<Kernel>, &kernel}, {});
}

/// Returns whether `work(card)` was called and returned true.
template <class Work>
bool try_on_card(const Passes& passes, const void* data, Work work) {
  const auto call = [](void* context, Card& card) -> std::size_t {
    return (*static_cast<Work*>(context))(card);
  };
  return try_sequence({&work, call}, data, passes.options().device, passes.options().verbose);
}

}  // namespace ferry::detail

#undef FERRY_IN_SPACE
#undef FERRY_CONVERGENT
