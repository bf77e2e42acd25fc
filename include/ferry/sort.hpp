// Sorting. It is always stable, so that every device gives the same order.
#pragma once

#include <functional>

#include "ferry/detail/tile_sort.hpp"

// NOLINTBEGIN(performance-unnecessary-value-param): iterators go by value, as in std::
namespace ferry {
namespace detail {

/// Moves element `order[k]` to place k, cycle by cycle.
template <class Iterator>
void permute(Iterator first, std::size_t count, std::size_t* order) {
  for (std::size_t start = 0; start < count; ++start) {
    if (order[start] == start) continue;
    ValueOf<Iterator> moved = std::move(detail::element(first, start));
    std::size_t place = start;
    for (; order[place] != start; place = std::exchange(order[place], place))
      detail::element(first, place) = std::move(detail::element(first, order[place]));
    detail::element(first, place) = std::move(moved);
    order[place] = place;
  }
}

template <class Iterator, class Less>
void merge_alone(Iterator first, std::size_t count, Less& less) {
  const std::unique_ptr<std::size_t[]> indices(new std::size_t[2 * count]);
  std::size_t *from = indices.get(), *to = from + count;
  for (std::size_t index = 0; index < count; ++index) from[index] = index;
  for (std::size_t width = 1; width < count; width *= 2, std::swap(from, to)) {
    for (std::size_t place = 0; place < count;) {
      const RunPair runs(place, width, count);
      for (std::size_t left = runs.left, right = runs.right; place < runs.end; ++place) {
        const bool takes_right =
            right < runs.end && (left == runs.right || less(detail::element(first, from[right]),
                                                            detail::element(first, from[left])));
        to[place] = from[takes_right ? right++ : left++];
      }
    }
  }
  detail::permute(first, count, from);
}

/// Within one item. A short range needs no heap.
template <class Iterator, class Less>
void sort_alone(Iterator first, std::size_t count, Less& less) {
  if (count > 32) return detail::merge_alone(first, count, less);
  for (std::size_t next = 1; next < count; ++next) {
    std::size_t place = next;
    while (place > 0 && less(detail::element(first, next), detail::element(first, place - 1))) --place;
    if (place == next) continue;
    ValueOf<Iterator> moved = std::move(detail::element(first, next));
    for (std::size_t k = next; k > place; --k)
      detail::element(first, k) = std::move(detail::element(first, k - 1));
    detail::element(first, place) = std::move(moved);
  }
}

/// `data` is what the sort reads most.
template <class T, class Get, class Put, class Less>
void sort_values(const Passes& passes, const void* data, std::size_t count, Get get, Put put, Less& less) {
  if constexpr (fits_tile<T>) {
    const auto on_card = [&](Card& card) { return detail::sort_on_card<T>(card, count, get, put, less); };
    if (detail::try_on_card(passes, data, on_card)) return;
  }
  detail::sort_in_passes<T>(passes, count, get, put, less);
}

/// For elements that are costly to move: each moves only twice.
template <class Iterator, class Less>
void sort_by_indices(const Passes& passes, Iterator first, std::size_t count, Less& less) {
  const Limit limit(count - 1);
  auto is_before = [first, limit, &less](std::size_t left, std::size_t right) {
    return static_cast<bool>(less(detail::element(first, limit(left)), detail::element(first, limit(right))));
  };
  const Scratch<std::size_t> scratch(count, passes.cores() != 0);
  Room<std::size_t>* const order = scratch.slots();
  detail::sort_values<std::size_t>(
      passes, nullptr, count, [](std::size_t index) { return index; },
      [order](std::size_t place, Room<std::size_t> index) { order[place] = index; }, is_before);
  const Scratch<ValueOf<Iterator>> moved(count, passes.cores() != 0);
  passes.visit(count, [first, limit, order, slots = moved.slots()](std::size_t index) {
    slots[index].set(std::move(detail::element(first, limit(order[index].value))));
  });
  passes.visit(count, [first, slots = moved.slots()](std::size_t index) {
    detail::element(first, index) = std::move(slots[index].value);
  });
}

}  // namespace detail

/// As std::stable_sort. If `less` throws, the range still has all its elements.
template <class Iterator, class Less>
void stable_sort(Iterator first, Iterator last, Less less, const Options& options = {}) {
  using T = detail::ValueOf<Iterator>;
  const std::size_t count = detail::length_of(first, last);
  if (count < 2 || ferry_inside_item()) return detail::sort_alone(first, count, less);
  const detail::Passes passes(options);
  if constexpr (detail::is_packed<Iterator>) {
    passes.alone([&] { detail::sort_alone(first, count, less); });
  } else if constexpr (detail::is_plain_data<T> && std::is_copy_constructible_v<T> && sizeof(T) <= 32) {
    detail::sort_values<T>(
        passes, detail::address_behind(first), count,
        [first](std::size_t index) -> T { return detail::element(first, index); },
        [first](std::size_t index, detail::Room<T> room) {
          detail::element(first, index) = std::move(room.value);
        },
        less);
  } else {
    detail::sort_by_indices(passes, first, count, less);
  }
}

template <class Iterator>
void stable_sort(Iterator first, Iterator last, const Options& options = {}) {
  ferry::stable_sort(first, last, std::less<>(), options);
}

/// The same as stable_sort.
template <class Iterator, class Less>
void sort(Iterator first, Iterator last, Less less, const Options& options = {}) {
  ferry::stable_sort(first, last, std::move(less), options);
}

template <class Iterator>
void sort(Iterator first, Iterator last, const Options& options = {}) {
  ferry::stable_sort(first, last, std::less<>(), options);
}

}  // namespace ferry
// NOLINTEND(performance-unnecessary-value-param)
