// A stable merge sort of small plain values, between two temporary arrays.
//
// Each pass merges neighbouring runs, and is cut into equal pieces of output. A binary search finds the split
// of each piece: how many of the outputs before it come from the left run. That is the "merge path" method.
#pragma once

#include "ferry/detail/passes.hpp"

namespace ferry::detail {

[[noreturn]] void refuse_comparison();

/// The two runs that give the output at some place.
struct RunPair {
  /// `width`, the length of a whole run, is a power of two.
  RunPair(std::size_t place, std::size_t width, std::size_t count)
      : left(place & ~(2 * width - 1)),
        right(at_most(left + width, count)),
        end(at_most(left + 2 * width, count)) {}

  std::size_t left, right, end;
};

/// `at(index)` gives a Room with that element.
template <class At, class Less>
[[gnu::always_inline]] inline std::size_t find_split(At at, RunPair runs, std::size_t place, Less& less) {
  const std::size_t before = place - runs.left;
  std::size_t low = before - at_most(before, runs.end - runs.right);
  std::size_t high = at_most(before, runs.right - runs.left);
  while (low < high) {
    const std::size_t middle = (low + high) / 2;
    auto left = at(runs.left + middle), right = at(runs.right + (before - middle - 1));
    const bool takes_right = static_cast<bool>(less(right.value, left.value));
    high = takes_right ? middle : high;
    low = takes_right ? low : middle + 1;
  }
  return low;
}

/// What a piece of the output is merged from.
struct Sources {
  /// `following` is the next piece's split, and is ignored if that piece has other runs.
  Sources(RunPair runs, std::size_t place, std::size_t length, std::size_t split, std::size_t following) {
    const std::size_t end = at_most(place + length, runs.end);
    const std::size_t next = end == runs.end ? runs.right - runs.left : following;
    left = runs.left + split;
    left_end = runs.left + next;
    right = runs.right + (place - runs.left - split);
    right_end = runs.right + (end - runs.left - next);
    is_sound = next - split <= end - place;
  }

  std::size_t left, left_end, right, right_end;
  bool is_sound;  // if not, the comparison has contradicted itself
};

/// Works from both ends at once, and without branches, so that a core has two chains of comparisons. False if
/// the comparison has contradicted itself.
template <class T, class Less>
bool merge_runs(Room<T>* left, Room<T>* left_end, Room<T>* right, Room<T>* right_end, Room<T>* to,
                Less& less) {
  Room<T>* to_end = to + (left_end - left) + (right_end - right);
  while (left < left_end && right < right_end) {
    for (std::size_t steps = at_most(left_end - left, right_end - right); steps != 0; --steps) {
      const bool takes_right = static_cast<bool>(less(right->value, left->value));
      to++->set((takes_right ? right : left)->value);
      right += takes_right;
      left += !takes_right;
      const bool takes_left = static_cast<bool>(less(right_end[-1].value, left_end[-1].value));
      (--to_end)->set((takes_left ? left_end : right_end)[-1].value);
      left_end -= takes_left;
      right_end -= !takes_left;
    }
  }
  if (left > left_end || right > right_end) return false;
  while (left < left_end) to++->set(left++->value);
  while (right < right_end) to++->set(right++->value);
  return true;
}

/// Sorts `get(first + k)` into `to`, depth first, so that the short merges stay in the cache.
template <class T, class Get, class Less>
void sort_span(Get& get, std::size_t first, std::size_t count, Room<T>* to, Room<T>* spare, Less& less) {
  if (count <= 2) {
    to[0].set(get(first));
    if (count == 1) return;
    spare[0].set(to[0].value);
    spare[1].set(get(first + 1));
    const bool swaps = static_cast<bool>(less(spare[1].value, spare[0].value));
    to[0].set(spare[swaps].value);
    to[1].set(spare[!swaps].value);
    return;
  }
  const std::size_t half = count / 2;
  detail::sort_span(get, first, half, spare, to, less);
  detail::sort_span(get, first + half, count - half, spare + half, to + half, less);
  if (count >= 32 && !less(spare[half].value, spare[half - 1].value)) {
    // NOLINTNEXTLINE(bugprone-undefined-memory-manipulation): as in Room
    std::memcpy(static_cast<void*>(to), spare, count * sizeof(T));
  } else if (!detail::merge_runs(spare, spare + half, spare + half, spare + count, to, less)) {
    refuse_comparison();
  }
}

/// Calls `put(k, room)` with the values of `get` in order. It calls none if the comparison throws.
template <class T, class Get, class Put, class Less>
void sort_in_passes(const Passes& passes, std::size_t count, Get get, const Put& put, Less& less) {
  const bool is_on_cores = passes.cores() != 0;
  const Scratch<T> one(count, is_on_cores), other(count, is_on_cores);
  Room<T>*from = one.slots(), *to = other.slots();
  std::size_t span = 1;
  if (is_on_cores) {
    span = 1024;
    while (span < count && (passes.cores() == 1 || span * 16 * passes.cores() < count)) span *= 2;
    passes.share(divide_up(count, span), [&](std::size_t k) {
      detail::sort_span(get, k * span, at_most(count - k * span, span), from + k * span, to + k * span, less);
    });
  } else {
    passes.launch(count, [get, from](std::size_t index) { from[index].set(get(index)); });
  }
  for (std::size_t width = span; width < count; width *= 2, std::swap(from, to)) {
    const std::size_t length = is_on_cores ? span : at_most(2 * width, 32);
    bool is_sound = true;
    const std::size_t pieces = divide_up(count, length);
    const Scratch<std::size_t> scratch(pieces + 1, is_on_cores);
    Room<std::size_t>* const splits = scratch.slots();
    const auto split_piece = [=, &less](std::size_t piece) {
      const auto at = [from](std::size_t index) { return from[index]; };
      splits[piece].set(detail::find_split(at, RunPair(piece * length, width, count), piece * length, less));
    };
    const auto merge_piece = [=, &less, &is_sound](std::size_t piece) {
      const std::size_t place = piece * length;
      const Sources sources(RunPair(place, width, count), place, length, splits[piece].value,
                            splits[piece + 1].value);
      if (!sources.is_sound ||
          !detail::merge_runs(from + sources.left, from + sources.left_end, from + sources.right,
                              from + sources.right_end, to + place, less))
        __atomic_store_n(&is_sound, false, __ATOMIC_RELAXED);
    };
    splits[pieces].set(0);
    passes.visit(pieces, split_piece);
    is_on_cores ? passes.share(pieces, merge_piece) : passes.launch(pieces, merge_piece);
    if (!is_sound) refuse_comparison();
  }
  passes.visit(count, [put, from](std::size_t index) { put(index, from[index]); });
}

}  // namespace ferry::detail
