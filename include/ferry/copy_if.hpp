// A filter: mark the elements, scan the marks, and copy each marked element to its place.
#pragma once

#include <cstdint>

#include "ferry/scan.hpp"

namespace ferry {
namespace detail {

template <class In, class Out, class Test>
std::size_t copy_in_order(In first, std::size_t count, Out result, Test& test) {
  std::size_t kept = 0;
  for (std::size_t index = 0; index < count; ++index) {
    if (test(detail::element(first, index))) detail::element(result, kept++) = detail::element(first, index);
  }
  return kept;
}

/// Marks are bits, so that no branch depends on a single element.
template <class In, class Out, class Test>
std::size_t copy_on_cores(const Passes& passes, In first, std::size_t count, Out result, Test& test) {
  constexpr std::size_t width = 64;
  const auto mark = [first, count, &test](std::size_t word) {
    const auto mark_some = [&](std::size_t length) {
      std::uint64_t marks = 0;
      for (std::size_t k = 0; k < length; ++k)
        marks |= std::uint64_t{static_cast<bool>(test(detail::element(first, word * width + k)))} << k;
      return marks;
    };
    return word < count / width ? mark_some(width) : mark_some(count % width);
  };
  const auto copy = [first, result](std::size_t word, std::uint64_t marks, std::size_t place) {
    for (; marks != 0; marks &= marks - 1)
      detail::element(result, place++) = detail::element(first, word * width + __builtin_ctzll(marks));
    return place;
  };
  const std::size_t words = divide_up(count, width);
  std::size_t kept = 0;
  if (passes.cores() == 1) {
    passes.share(1, [&](std::size_t) {
      for (std::size_t word = 0; word < words; ++word) kept = copy(word, mark(word), kept);
    });
    return kept;
  }
  const std::size_t span = divide_up(words, std::size_t{32} * passes.cores());
  const std::size_t spans = divide_up(words, span);
  const Scratch<std::uint64_t> scratch(words + spans, true);
  Room<std::uint64_t>* const marks = scratch.slots();
  Room<std::uint64_t>* const places = marks + words;
  passes.share(spans, [&](std::size_t k) {
    std::uint64_t marked = 0;
    for (std::size_t word = k * span, end = at_most(word + span, words); word < end; ++word)
      marked += __builtin_popcountll(marks[word].value = mark(word));
    places[k].value = marked;
  });
  for (std::size_t k = 0; k < spans; ++k) kept += std::exchange(places[k].value, kept);
  passes.share(spans, [&](std::size_t k) {
    std::size_t place = places[k].value;
    for (std::size_t word = k * span, end = at_most(word + span, words); word < end; ++word)
      place = copy(word, marks[word].value, place);
  });
  return kept;
}

/// Marks are bytes, so that each element can have an item, and are counted eight at a time.
struct MarkCounts {
  static constexpr std::size_t width = 8;

  std::uint64_t get(std::size_t word) const { return __builtin_popcountll(marks[word].value); }

  const Room<std::uint64_t>* marks;
};

template <class In, class Out, class Test>
std::size_t copy_in_items(const Passes& passes, In first, std::size_t count, Out result, Test& test) {
  constexpr std::size_t width = MarkCounts::width;
  const std::size_t words = divide_up(count, width);
  const Scratch<std::uint64_t> mark_scratch(words + 1, false), place_scratch(words + 1, false);
  Room<std::uint64_t>* const marks = mark_scratch.slots();
  Room<std::uint64_t>* const places = place_scratch.slots();
  passes.launch(words * width, [first, count, &test, marks](std::size_t index) {
    reinterpret_cast<unsigned char*>(marks)[index] = index < count && test(detail::element(first, index));
  });

  std::plus<> add;
  Room<std::uint64_t> zero;
  zero.set(0);
  const Scan<std::uint64_t, false, MarkCounts, Totals<std::uint64_t>, std::plus<>> scan{
      {marks}, {places}, add};
  detail::scan_in_items<true>(passes, scan, words + 1, zero);
  const std::size_t kept = places[words].value;

  passes.launch(kept == 0 ? 0 : count, [first, result, marks, places, last = kept - 1](std::size_t index) {
    const std::uint64_t word = marks[index / width].value, own = std::uint64_t{1} << index % width * 8;
    if ((word & own) == 0) return;
    const std::size_t place = places[index / width].value + __builtin_popcountll(word & (own - 1));
    detail::element(result, at_most(place, last)) = detail::element(first, index);
  });
  return kept;
}

template <class In, class Out, class Test>
bool try_copy_on_card(const Passes& passes, In first, std::size_t count, Out result, Test& test,
                      std::size_t& kept) {
  if constexpr (fits_tile<ValueOf<In>> && std::is_invocable_v<Test&, ValueOf<In>&>) {
    return detail::try_on_card(passes, detail::address_behind(first), [&](Card& card) {
      return detail::copy_on_card(card, first, count, result, test, kept);
    });
  } else {
    return false;
  }
}

}  // namespace detail

/// As std::copy_if. It calls `test` once for each element, in any order, and keeps the elements' order.
template <class In, class Out, class Test>
Out copy_if(In first, In last, Out result, Test test, const Options& options = {}) {
  const std::size_t count = detail::length_of(first, last);
  std::size_t kept = 0;
  if (count == 0 || ferry_inside_item()) {
    kept = detail::copy_in_order(first, count, result, test);
  } else {
    const detail::Passes passes(options);
    if constexpr (detail::is_packed<Out>) {
      passes.alone([&] { kept = detail::copy_in_order(first, count, result, test); });
    } else if (!detail::try_copy_on_card(passes, first, count, result, test, kept)) {
      kept = passes.cores() != 0 ? detail::copy_on_cores(passes, first, count, result, test)
                                 : detail::copy_in_items(passes, first, count, result, test);
    }
  }
  return result + static_cast<typename std::iterator_traits<Out>::difference_type>(kept);
}

}  // namespace ferry
