// Reductions on a GPU. Each kernel leaves one value for each subtree, until few enough are left to download.
#pragma once

#include "ferry/detail/tiles.hpp"
#include "ferry/detail/tree.hpp"

namespace ferry::detail {

/// The tree over the first `count` of `Width` values, of which there is at least one.
template <unsigned Width, class T, class Leaf, class Combine>
[[gnu::always_inline]] inline Room<T> combine_first(const Room<Leaf>* leaves, unsigned count,
                                                    Combine& combine) {
  Room<T> left;
  if constexpr (Width == 1) {
    left.set(static_cast<T>(leaves->value));
  } else {
    left.set(detail::combine_first<Width / 2, T>(leaves, count, combine).value);
    if (count > Width / 2) {
      Room<T> right = detail::combine_first<Width / 2, T>(leaves + Width / 2, count - Width / 2, combine);
      left.set(combine(left.value, right.value));
    }
  }
  return left;
}

/// A tile computes its terms with neighbouring lanes on neighbouring ones, which suits memory. Then it
/// combines them in order, eight at a time.
template <class T, class Term, class Combine>
struct ReduceTiles {
  using Given = std::decay_t<decltype(std::declval<const Term&>()(0))>;
  using Leaf = std::conditional_t<std::is_arithmetic_v<Given> && sizeof(Given) < sizeof(T), Given, T>;
  static constexpr unsigned width = 8;
  static constexpr unsigned most_depth = sizeof(Leaf) <= 16 ? 8 : 4;
  static constexpr unsigned second_area = 320;  // the levels of the tree take turns in two
  static constexpr std::size_t leaf_bytes = padded<width>(tile_lanes * most_depth) * sizeof(Leaf);
  static constexpr std::size_t level_bytes = 2 * second_area * sizeof(T);
  static constexpr std::size_t shared_bytes = leaf_bytes > level_bytes ? leaf_bytes : level_bytes;

  /// Heavy terms need many items, and light ones many for each lane.
  static TileSpans cut(std::size_t count, std::size_t enough_lanes) {
    std::size_t depth = most_depth;
    while (depth > 1 && count / depth < enough_lanes) depth /= 2;
    return {count, depth * tile_lanes};
  }

  template <class Value>
  [[gnu::always_inline]] Room<T> combine_node(unsigned area, unsigned node, unsigned count) const {
    // By halves, which need fewer registers, so that a GPU holds more tiles.
    constexpr unsigned half = width / 2;
    Room<T> all;
#pragma GCC unroll 1
    for (unsigned first = 0; first < width && node * width + first < count; first += half) {
      const auto cells = in_tile<Value>((area + node * (width + 1) + first) * sizeof(Value));
      Room<Value> children[half];
#pragma GCC unroll 4
      for (std::size_t k = 0; k < half; ++k) children[k].set(cells[k].value);
      Room<T> next = detail::combine_first<half, T>(children, count - node * width - first, combine);
      first == 0 ? all.set(next.value) : all.set(combine(all.value, next.value));
    }
    return all;
  }

  [[gnu::always_inline]] void operator()(std::size_t tile, unsigned lane) const {
    unsigned count = spans.length_of(tile), area = 0;
    spans.share_heavy<width>(tile, lane, [&](std::size_t cell, std::size_t index) {
      in_tile<Leaf>().set(cell, static_cast<Leaf>(term(index)));
    });
    ferry_device_barrier();
    Room<T> node;
    if (lane * width < count) node.set(combine_node<Leaf>(0, lane, count).value);
    ferry_device_barrier();
#pragma GCC unroll 1
    for (; (count = (count + width - 1) / width) > 1; area = second_area - area) {
      if (lane < count) in_tile<T>().set(area + padded<width>(lane), node.value);
      ferry_device_barrier();
      if (lane * width < count) node.set(combine_node<T>(area, lane, count).value);
    }
    if (lane == 0) on_card<T>(to).set(tile, node.value);
  }

  Term term;
  Combine& combine;
  TileSpans spans;
  CardAddress to;
};

template <class T>
struct CardValues {
  [[gnu::always_inline]] T operator()(std::size_t index) const { return on_card<T>(start)[index].value; }

  CardAddress start;
};

/// For values that are too large for a tile.
template <class T, class Combine>
struct ReduceRuns {
  static constexpr std::size_t width = 8;

  void operator()(std::size_t run) const {
    Pairwise<T, 4> tree;
#pragma GCC unroll 1
    for (std::size_t index = run * width; index < at_most(count, (run + 1) * width); ++index)
      tree.add(on_card<T>(from)[index].value, combine);
    on_card<T>(to).set(run, tree.total(combine));
  }

  CardAddress from;
  CardAddress to;
  std::size_t count;
  Combine& combine;
};

/// Ends with some subtrees in `left`. They are few, unless the GPU could not combine them.
template <class T, class Combine>
struct Fold {
  static constexpr bool fit_mailbox(std::size_t count) { return count * sizeof(T) <= Card::mailbox_bytes; }
  /// Fetching so few takes no longer than one value would.
  static constexpr bool are_few(std::size_t count) { return count == 1 || fit_mailbox(count); }
  static constexpr std::size_t bytes_for(std::size_t count) { return round_up(count * sizeof(T), 256); }
  static constexpr std::size_t spare_bytes(std::size_t count) { return bytes_for(divide_up(count, 8)); }

  /// Returns how many values it has left at `to`, or 0. It changes that to the mailbox if they fit.
  std::size_t run_level(Card& card, CardAddress from, CardAddress& to, std::size_t count) {
    if constexpr (fits_tile<T>) {
      using Kernel = ReduceTiles<T, CardValues<T>, Combine>;
      const TileSpans spans = Kernel::cut(count, 0);
      const std::size_t tiles = spans.tiles();
      if (fit_mailbox(tiles)) to = card.mailbox();
      return detail::run_tiles(card, tiles, Kernel{{from}, combine, spans, to}, {Kernel::shared_bytes})
                 ? tiles
                 : 0;
    } else if constexpr (has_kernels && sizeof(T) <= 16 << 10) {
      using Kernel = ReduceRuns<T, Combine>;
      const std::size_t runs = divide_up(count, Kernel::width);
      return detail::run_items(card, runs, Kernel{from, to, count, combine}) ? runs : 0;
    } else {
      return 0;
    }
  }

  void finish(Card& card, CardAddress values, std::size_t count, CardAddress spare = 0) {
    if (spare == 0 && !are_few(count)) spare = card.reserve(spare_bytes(count));
    for (std::size_t fewer = 0; spare != 0 && !are_few(count); count = fewer, std::swap(values, spare)) {
      if (fewer = run_level(card, values, spare, count); fewer == 0) break;
    }
    left.reset(new Room<T>[count]);
    left_count = count;
    card.fetch(left.get(), values, count * sizeof(T));
  }

  /// From the terms themselves. False if no term has had any effect.
  template <class Term>
  bool reduce(Card& card, Term& term, std::size_t first, std::size_t count) {
    if constexpr (fits_tile<T>) {
      const auto shifted = [&term, first](std::size_t index) { return term(first + index); };
      // Wide leaves would crowd a tile's memory, so each lane combines two before it stores them.
      if constexpr (sizeof(typename ReduceTiles<T, decltype(shifted), Combine>::Leaf) > 8) {
        if (count % 2 == 0 && count >= 8 * card.enough_items()) {
          const auto pair = [shifted, &combine = combine](std::size_t index) -> T {
            T one = static_cast<T>(shifted(2 * index)), other = static_cast<T>(shifted(2 * index + 1));
            return combine(one, other);
          };
          return reduce_leaves(card, pair, count / 2);
        }
      }
      return reduce_leaves(card, shifted, count);
    }
    return false;
  }

  template <class Leaves>
  bool reduce_leaves(Card& card, const Leaves& leaves, std::size_t count) {
    using Kernel = ReduceTiles<T, Leaves, Combine>;
    const TileSpans spans = Kernel::cut(count, card.enough_items());
    const std::size_t tiles = spans.tiles();
    const CardAddress spare = card.reserve(bytes_for(tiles) + spare_bytes(tiles));
    const CardAddress values = fit_mailbox(tiles) ? card.mailbox() : spare + spare_bytes(tiles);
    if (spare != 0 &&
        detail::run_tiles(card, tiles, Kernel{leaves, combine, spans, values}, {Kernel::shared_bytes}))
      finish(card, values, tiles, spare);
    return left != nullptr;
  }

  Combine& combine;
  std::unique_ptr<Room<T>[]> left{};
  std::size_t left_count = 0;
};

}  // namespace ferry::detail
