// Scans and filters on a GPU, in one pass over memory and in the order that scan.hpp describes.
//
// A tile posts its total on a board, and the last of sixteen siblings posts their parent's. A tile's carry is
// made of the elder siblings of itself and its ancestors, for which it waits. It waits only for earlier
// tiles, which a GPU starts first. Taking any total that happens to be ready would make the order depend on
// timing.
#pragma once

#include <functional>

#include "ferry/detail/tiles.hpp"

namespace ferry::detail {

/// The children of a node in a scan's tree.
inline constexpr unsigned scan_width = 16;
inline constexpr unsigned board_levels = 8;
/// A tile keeps so many values for its lanes, its groups of lanes, and its elders.
inline constexpr unsigned carry_cells =
    padded<scan_width>(tile_lanes) + scan_width + board_levels * scan_width;

/// Each word has 32 bits of a value and a mark, so that no fence is needed between them.
template <class T>
struct Board {
  static constexpr unsigned words = divide_up(sizeof(T), 4);
  static constexpr std::size_t bytes_for(std::size_t tiles) { return 2 * tiles * words * 8; }

  [[gnu::always_inline]] BoardWord* slot(unsigned level, std::size_t node) const {
    return reinterpret_cast<BoardWord*>(start) + (2 * tiles - (2 * tiles >> level) + node) * words;
  }

  [[gnu::always_inline]] void post(unsigned level, std::size_t node, const Room<T>& total) const {
    std::uint32_t pieces[words] = {};
    std::memcpy(pieces, &total, sizeof(T));
    for (unsigned k = 0; k < words; ++k) slot(level, node)[k] = std::uint64_t{1} << 32 | pieces[k];
  }

  [[gnu::always_inline]] Room<T> await(unsigned level, std::size_t node) const {
    std::uint32_t pieces[words];
    for (;; ferry_device_pause()) {
      std::uint64_t marks = ~std::uint64_t{0};
      for (unsigned k = 0; k < words; ++k) {
        const std::uint64_t word = slot(level, node)[k];
        pieces[k] = static_cast<std::uint32_t>(word);
        marks &= word;
      }
      if (marks >> 32 != 0) break;
    }
    Room<T> total;
    std::memcpy(static_cast<void*>(&total), pieces, sizeof(T));
    return total;
  }

  CardAddress start;
  std::size_t tiles;
};

/// What stands for all elements before some place, if anything does.
template <class T>
struct Carry {
  template <class Combine>
  [[gnu::always_inline]] void add(Room<T> next, Combine& combine) {
    is_set ? room.set(combine(room.value, next.value)) : room.set(next.value);
    is_set = true;
  }

  Room<T> room;
  bool is_set;
};

/// Turns the totals of a tile's lanes into their carries. Its cells begin `Offset` bytes into the tile's
/// memory.
template <class T, class Combine, std::size_t Offset>
struct Carries {
  static constexpr unsigned width = scan_width;
  static constexpr unsigned groups = padded<width>(tile_lanes), elders = groups + width;

  [[gnu::always_inline]] static auto cells() { return in_tile<T>(Offset); }

  [[gnu::always_inline]] Room<T> total_of(std::size_t first) const {
    Room<T> total = cells()[first];
    for (unsigned k = 1; k < width; ++k) {
      Room<T> next = cells()[first + k];
      total.set(combine(total.value, next.value));
    }
    return total;
  }

  /// Replaces the totals of `count` siblings by their carries. The last one's total is not needed.
  [[gnu::always_inline]] void spread(unsigned first, unsigned count, const Carry<T>& carry) const {
    count == width&& carry.is_set ? spread_some(first, width, {carry.room, true})
                                  : spread_some(first, count, carry);
  }

  [[gnu::always_inline]] void spread_some(std::size_t first, unsigned count, Carry<T> carry) const {
    for (unsigned k = 0; k < count; ++k) {
      const Room<T> total = cells()[first + k];
      if (carry.is_set) cells().set(first + k, carry.room.value);
      if (k + 1 < count) carry.add(total, combine);
    }
  }

  /// A node's total must not wait for higher levels, or all tiles would form one chain.
  [[gnu::always_inline]] void exchange_totals(std::size_t tile, unsigned lane) const {
    unsigned level = 0;
    if (tile + 1 < board.tiles) {
#pragma GCC unroll 1
      for (std::size_t node = tile; true; node /= width, ++level) {
        if (lane == 0) {
          const Room<T> total = total_of(level == 0 ? groups : elders + (level - 1) * width);
          board.post(level, node, total);
          cells().set(elders + level * width + width - 1, total.value);
        }
        if (node % width != width - 1) break;
        if (lane < width - 1)
          cells().set(elders + level * width + lane, board.await(level, node - (width - 1) + lane).value);
        ferry_device_barrier();
      }
    }
    const unsigned own_level = lane / width;
    if (own_level < level || own_level >= board_levels) return;
    const std::size_t node = tile >> 4 * own_level;
    if (lane % width < node % width)
      cells().set(elders + lane, board.await(own_level, node / width * width + lane % width).value);
  }

  /// For all lanes, of which the first `lanes` have elements. `total` is needed of all but the very last.
  [[gnu::always_inline]] Carry<T> of_lane(std::size_t tile, unsigned lane, unsigned lanes,
                                          const Room<T>& total) const {
    const unsigned used_groups = (lanes + width - 1) / width;
    const bool is_last = tile + 1 == board.tiles, has_carry = start.is_set || tile != 0;
    cells().set(padded<width>(lane), total.value);
    ferry_device_barrier();
    if (lane + is_last < used_groups) cells().set(groups + lane, total_of(lane * (width + 1)).value);
    ferry_device_barrier();
    exchange_totals(tile, lane);
    ferry_device_barrier();
    if (lane == 0) {
      Carry<T> carry = start;
#pragma GCC unroll 1
      for (unsigned level = (67 - __builtin_clzll(tile | 1)) / 4; level-- > 0;) {
        for (unsigned k = 0; k < (tile >> 4 * level) % width; ++k)
          carry.add(cells()[elders + level * width + k], combine);
      }
      spread(groups, used_groups, carry);
    }
    ferry_device_barrier();
    if (lane < used_groups)
      spread(lane * (width + 1), at_most(lanes - lane * width, width),
             {cells()[groups + lane], has_carry || lane != 0});
    ferry_device_barrier();
    return {cells()[padded<width>(lane)], has_carry || lane != 0};
  }

  Board<T> board;
  Carry<T> start;
  Combine& combine;
};

template <class T, class Element>
inline constexpr std::size_t scan_cell = sizeof(T) > sizeof(Element) ? sizeof(T) : sizeof(Element);

template <class T, class Element>
inline constexpr unsigned scan_depth = depth_for(scan_cell<T, Element>, carry_cells);

template <class T, bool IsInclusive, class In, class Out, class Combine>
struct ScanTiles {
  using Element = ValueOf<In>;
  static constexpr unsigned depth = scan_depth<T, Element>;
  static constexpr std::size_t cell = scan_cell<T, Element>;
  static constexpr std::size_t element_bytes = tile_lanes * (depth + 1) * cell;
  static constexpr std::size_t shared_bytes = element_bytes + carry_cells * sizeof(T);

  [[gnu::always_inline]] void add(Carry<T>& carry, Room<Element> next) const {
    carry.is_set ? carry.room.set(carries.combine(carry.room.value, next.value))
                 : carry.room.set(static_cast<T>(next.value));
    carry.is_set = true;
  }

  [[gnu::always_inline]] void scan_run(std::size_t first, unsigned count, Carry<T> carry) const {
    for (unsigned k = 0; k < count; ++k) {
      const Room<Element> next = in_tile<Element, cell>()[first + k];
      if (IsInclusive) add(carry, next);
      in_tile<T, cell>().set(first + k, carry.room.value);
      if (!IsInclusive && k + 1 < count) add(carry, next);
    }
  }

  [[gnu::always_inline]] void operator()(std::size_t tile, unsigned lane) const {
    const unsigned here = spans.length_of(tile);
    const std::size_t first = lane * (depth + 1);
    spans.share<depth>(tile, lane, [&](std::size_t place, std::size_t index) {
      in_tile<Element, cell>().set(place, detail::element(input, index));
    });
    ferry_device_barrier();
    const bool is_whole = (lane + 1) * depth <= here;
    Carry<T> total{{}, false};
    if (is_whole) {
      for (unsigned k = 0; k < depth; ++k) add(total, in_tile<Element, cell>()[first + k]);
    }
    const Carry<T> carry = carries.of_lane(tile, lane, (here + depth - 1) / depth, total.room);
    if (is_whole && carry.is_set) {
      scan_run(first, depth, {carry.room, true});
    } else if (lane * depth < here) {
      scan_run(first, at_most(here - lane * depth, depth), carry);
    }
    ferry_device_barrier();
    spans.share<depth>(tile, lane, [&](std::size_t place, std::size_t index) {
      detail::element(output, index) = in_tile<T, cell>()[place].value;
    });
  }

  In input;
  Out output;
  TileSpans spans;
  Carries<T, Combine, element_bytes> carries;
};

template <bool IsInclusive, class T, class In, class Out, class Combine>
bool scan_on_card(Card& card, In input, std::size_t count, Out output, const Carry<T>& start,
                  Combine& combine) {
  using Kernel = ScanTiles<T, IsInclusive, In, Out, Combine>;
  const TileSpans spans(count, Kernel::depth * tile_lanes);
  const std::size_t tiles = spans.tiles(), bytes = Board<T>::bytes_for(tiles);
  const CardAddress board = card.reserve(bytes);
  return board != 0 &&
         detail::run_tiles(card, tiles, Kernel{input, output, spans, {{board, tiles}, start, combine}},
                           {Kernel::shared_bytes, board, bytes});
}

/// A lane tests a run of elements. The scan of their counts says where they go.
template <class In, class Out, class Test>
struct FilterTiles {
  using T = ValueOf<In>;
  static constexpr unsigned depth = depth_for(sizeof(T), divide_up(carry_cells * 8, sizeof(T)));
  static constexpr std::size_t element_bytes = tile_lanes * (depth + 1) * sizeof(T);
  static constexpr std::size_t shared_bytes = element_bytes + carry_cells * 8;
  using Places = Carries<std::uint64_t, const std::plus<>, element_bytes>;

  [[gnu::always_inline]] void operator()(std::size_t tile, unsigned lane) const {
    const unsigned here = spans.length_of(tile);
    spans.share<depth>(tile, lane, [&](std::size_t place, std::size_t index) {
      in_tile<T>().set(place, detail::element(input, index));
    });
    ferry_device_barrier();
    unsigned marks = 0;
    for (unsigned k = 0; k < depth; ++k) {
      Room<T> next = in_tile<T>()[lane * (depth + 1) + k];
      if (lane * depth + k < here && test(next.value)) marks |= 1U << k;
    }
    const std::plus<> add;
    Room<std::uint64_t> zero, marked;
    zero.set(0);
    marked.set(__builtin_popcount(marks));
    const std::uint64_t own =
        Places{board, {zero, true}, add}.of_lane(tile, lane, tile_lanes, marked).room.value;
    Places::cells().set(padded<scan_width>(lane), own << 16 | marks);
    ferry_device_barrier();
    const unsigned own_mark = 1U << lane % depth;
#pragma GCC unroll 4
    for (unsigned turn = 0; turn < depth; ++turn) {
      const std::uint64_t run = Places::cells()[padded<scan_width>((turn * tile_lanes + lane) / depth)].value;
      const Room<T> next = in_tile<T>()[padded<depth>(lane) + turn * padded<depth>(tile_lanes)];
      const std::size_t place = (run >> 16) + __builtin_popcount(static_cast<unsigned>(run) & (own_mark - 1));
      if ((run & own_mark) != 0) detail::element(output, at_most(place, spans.last)) = next.value;
    }
    if (lane == tile_lanes - 1 && tile + 1 == board.tiles)
      on_card<std::uint64_t>(kept).set(0, own + marked.value);
  }

  In input;
  Out output;
  Test& test;
  TileSpans spans;
  Board<std::uint64_t> board;
  CardAddress kept;
};

template <class In, class Out, class Test>
bool copy_on_card(Card& card, In input, std::size_t count, Out output, Test& test, std::size_t& kept) {
  using Kernel = FilterTiles<In, Out, Test>;
  const TileSpans spans(count, Kernel::depth * tile_lanes);
  const std::size_t tiles = spans.tiles(), bytes = Board<std::uint64_t>::bytes_for(tiles);
  const CardAddress board = card.reserve(bytes + sizeof kept);
  const Kernel kernel{input, output, test, spans, {board, tiles}, board + bytes};
  if (board == 0 || !detail::run_tiles(card, tiles, kernel, {Kernel::shared_bytes, board, bytes}))
    return false;
  card.fetch(&kept, kernel.kept, sizeof kept);
  return true;
}

}  // namespace ferry::detail
