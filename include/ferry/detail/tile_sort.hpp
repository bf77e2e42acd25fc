// The merge sort of merges.hpp on a GPU. One kernel sorts each tile. Then each pass finds the splits of all
// tiles with one kernel, and merges them with another.
#pragma once

#include "ferry/detail/merges.hpp"
#include "ferry/detail/tiles.hpp"

namespace ferry::detail {

/// A lane holds `depth` neighbouring elements in registers.
template <class T, class Less>
struct TileMerge {
  static constexpr unsigned slack = 20;  // a lane that has run out of elements still reads ahead
  static constexpr unsigned depth = depth_for(sizeof(T), slack + divide_up(2 * tile_lanes + 16, sizeof(T)));
  static constexpr unsigned length = depth * tile_lanes;
  static constexpr std::size_t element_bytes = round_up((padded<depth>(length) + slack) * sizeof(T), 16);
  static constexpr std::size_t shared_bytes = element_bytes + 2 * tile_lanes;
  using Held = Room<T>[depth];

  [[gnu::always_inline]] static Room<T> at(unsigned place) { return in_tile<T>()[padded<depth>(place)]; }

  [[gnu::always_inline]] static void put_back(const Held& held, unsigned lane) {
#pragma GCC unroll 16
    for (unsigned k = 0; k < depth; ++k) in_tile<T>().set(lane * (depth + 1) + k, held[k].value);
    ferry_device_barrier();
  }

  [[gnu::always_inline]] void order(Room<T>& left, Room<T>& right, bool are_both_there) const {
    Room<T> first = left, second = right;
    const bool swaps = are_both_there && less(second.value, first.value);
    left.set(swaps ? T(second.value) : T(first.value));
    right.set(swaps ? T(first.value) : T(second.value));
  }

  /// An odd-even transposition network, which is stable since it swaps only neighbours.
  [[gnu::always_inline]] void sort_runs(unsigned lane, unsigned here) const {
    Held held;
#pragma GCC unroll 16
    for (unsigned k = 0; k < depth; ++k) held[k].set(in_tile<T>()[lane * (depth + 1) + k].value);
    const unsigned own = here - at_most(lane * depth, here);
#pragma GCC unroll 1
    for (unsigned round = 0; round < depth; round += 2) {
#pragma GCC unroll 8
      for (unsigned k = 1; k < depth; k += 2) order(held[k - 1], held[k], k < own);
#pragma GCC unroll 8
      for (unsigned k = 2; k < depth; k += 2) order(held[k - 1], held[k], k < own);
    }
    put_back(held, lane);
  }

  /// Merges the runs that lie between these places, in place. The lane's output begins inside them or after.
  [[gnu::always_inline]] void merge(unsigned lane, unsigned begin, unsigned middle, unsigned end) const {
    const unsigned place = lane * depth < end ? lane * depth : end, before = place - begin;
    unsigned left = begin + (before > end - middle ? before - (end - middle) : 0);
    for (unsigned high = place < middle ? place : middle; left < high;) {
      const unsigned guess = (left + high) / 2;
      Room<T> one = at(guess), other = at(middle + (place - guess - 1));
      const bool takes_right = static_cast<bool>(less(other.value, one.value));
      high = takes_right ? guess : high;
      left = takes_right ? left : guess + 1;
    }
    const auto splits = in_tile<std::uint16_t>(element_bytes);
    splits.set(lane, left);
    unsigned right = middle + (place - left);
    Room<T> one = at(left), other = at(right);
    Held held;
#pragma GCC unroll 16
    for (unsigned k = 0; k < depth; ++k) {
      const bool takes_right = right < end && (left >= middle || less(other.value, one.value));
      held[k].set(takes_right ? T(other.value) : T(one.value));
      right += takes_right;
      left += !takes_right;
      const Room<T> next = at(takes_right ? right : left);
      one.set(takes_right ? T(one.value) : T(next.value));
      other.set(takes_right ? T(next.value) : T(other.value));
    }
    ferry_device_barrier();
    const unsigned expected = place + depth < end ? splits[lane + 1].value : middle;
    if ((left < middle ? left : middle) != expected) contradict();
    put_back(held, lane);
  }

  [[gnu::always_inline]] void contradict() const { on_card<unsigned>(contradictions).set(0, 1); }

  [[gnu::always_inline]] void store(CardAddress to, std::size_t tile, unsigned lane, unsigned here) const {
    const auto values = on_card<T>(to + (tile * length + lane) * sizeof(T));
#pragma GCC unroll 16
    for (unsigned k = 0; k < depth; ++k) {
      if (lane + k * tile_lanes < here) values.set(k * tile_lanes, at(lane + k * tile_lanes).value);
    }
  }

  Less& less;
  TileSpans spans;
  CardAddress contradictions;
};

template <class T, class Get, class Less>
struct SortTiles : TileMerge<T, Less> {
  [[gnu::always_inline]] void operator()(std::size_t tile, unsigned lane) const {
    constexpr unsigned depth = TileMerge<T, Less>::depth;
    const unsigned here = this->spans.length_of(tile);
    this->spans.template share<depth>(
        tile, lane, [&](std::size_t cell, std::size_t index) { in_tile<T>().set(cell, get(index)); });
    ferry_device_barrier();
    this->sort_runs(lane, here);
#pragma GCC unroll 1
    for (unsigned width = depth; width < here; width *= 2) {
      const RunPair runs(lane * depth, width, here);
      this->merge(lane, at_most(runs.left, here), runs.right, runs.end);
    }
    this->store(to, tile, lane, here);
  }

  Get get;
  CardAddress to;
};

template <class T, class Less>
struct MergeTiles : TileMerge<T, Less> {
  using TileMerge<T, Less>::length, TileMerge<T, Less>::depth;

  [[gnu::always_inline]] void operator()(std::size_t tile, unsigned lane) const {
    const auto split_of = on_card<std::size_t>(splits);
    const Sources sources(RunPair(tile * length, width, this->spans.count), tile * length, length,
                          split_of[tile].value, split_of[tile + 1].value);
    if (!sources.is_sound) this->contradict();
    // Otherwise any elements will do, so that later passes compare no others.
    const unsigned here = this->spans.length_of(tile);
    const unsigned middle = sources.is_sound ? sources.left_end - sources.left : here;
    const std::size_t left = sources.is_sound ? sources.left : tile * length;
    Room<T> held[depth];
#pragma GCC unroll 16
    for (unsigned k = 0; k < depth; ++k) {
      const unsigned place = lane + k * tile_lanes < here ? lane + k * tile_lanes : here - 1;
      held[k].set(on_card<T>(from)[(place < middle ? left : sources.right - middle) + place].value);
    }
#pragma GCC unroll 16
    for (unsigned k = 0; k < depth; ++k)
      in_tile<T>().set(padded<depth>(lane + k * tile_lanes), held[k].value);
    ferry_device_barrier();
    this->merge(lane, 0, middle, here);
    this->store(to, tile, lane, here);
  }

  CardAddress from;
  CardAddress to;
  CardAddress splits;
  std::size_t width;
};

/// Calls `put(k, value)` with the values of `get` in order. False if it has done nothing.
template <class T, class Get, class Put, class Less>
bool sort_on_card(Card& card, std::size_t count, const Get& get, Put put, Less& less) {
  using Merge = TileMerge<T, Less>;
  const TileSpans spans(count, Merge::length);
  const std::size_t tiles = spans.tiles(), bytes = round_up(count * sizeof(T), 256);
  CardAddress from = card.reserve(2 * bytes + (tiles + 2) * sizeof(std::size_t)), to = from + bytes;
  const CardAddress contradictions = to + bytes, splits = contradictions + sizeof(std::size_t);
  const Merge merge{less, spans, contradictions};
  if (from == 0 || !detail::run_tiles(card, tiles, SortTiles<T, Get, Less>{merge, get, from},
                                      {Merge::shared_bytes, contradictions, sizeof(unsigned)})) {
    return false;
  }
  for (std::size_t width = Merge::length; width < count; width *= 2, std::swap(from, to)) {
    const auto find = [&less, from, splits, width, count](std::size_t tile) {
      const std::size_t place = tile * Merge::length;
      const auto at = [from](std::size_t index) { return on_card<T>(from)[index]; };
      on_card<std::size_t>(splits).set(tile,
                                       detail::find_split(at, RunPair(place, width, count), place, less));
    };
    if (!detail::run_items(card, tiles, find) ||
        !detail::run_tiles(card, tiles, MergeTiles<T, Less>{merge, from, to, splits, width},
                           {Merge::shared_bytes})) {
      return false;
    }
  }
  const auto finish = [put, from, spans, contradictions](std::size_t tile, unsigned lane) {
    if (on_card<unsigned>(contradictions)[0].value != 0) return;
    // By way of the tile's memory, so that no load waits for a store.
    spans.share<Merge::depth>(tile, lane, [&](std::size_t cell, std::size_t index) {
      in_tile<T>().set(cell, on_card<T>(from)[index].value);
    });
    spans.share<Merge::depth>(tile, lane,
                              [&](std::size_t cell, std::size_t index) { put(index, in_tile<T>()[cell]); });
  };
  if (!detail::run_tiles(card, tiles, finish, {Merge::shared_bytes})) return false;
  unsigned is_unsound = 0;
  card.fetch(&is_unsound, contradictions, sizeof is_unsound);
  if (is_unsound != 0) refuse_comparison();
  return true;
}

}  // namespace ferry::detail
