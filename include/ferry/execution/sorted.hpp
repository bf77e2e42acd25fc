// The standard algorithms that sort, and those that take two sorted ranges.
//
// The latter cut both ranges into pieces at equal steps of their merged order (the "merge path" method), and
// give each piece to an item. An operation on sets runs twice: to count each piece's output, and to write it.
#pragma once

#include <algorithm>

#include "ferry/execution/call_site.hpp"
#include "ferry/execution/ranges.hpp"
#include "ferry/scan.hpp"
#include "ferry/sort.hpp"

namespace ferry::detail::par {

template <class Elements, class Less>
void sort_elements(Elements first, std::size_t count, Less& less) {
  // Lvalues, so that a comparison which takes its arguments by value does not move them.
  ferry::stable_sort(first, first + count,
                     [&less](auto&& left, auto&& right) { return static_cast<bool>(less(left, right)); });
}

template <class Iterator, class Less = std::less<>>
void stable_sort(Iterator first, Iterator last, Less less = {}) {
  const Range range(first, last);
  par::sort_elements(par::elements_of(range), range.size, less);
}

template <class Iterator, class Less = std::less<>>
void sort(Iterator first, Iterator last, Less less = {}) {
  par::stable_sort(first, last, std::move(less));
}

/// One core selects a few elements, or the nth, faster than all the cores sort.
template <class Iterator>
bool is_selected_in_order(const Range<Iterator>& range, std::size_t sorted) {
  const unsigned cores = cores_unless_named({}, 0);
  return cores != 0 && sorted <= range.size / (4 * cores);
}

template <class Iterator, class Less = std::less<>>
void nth_element(Iterator first, Iterator nth, Iterator last, Less less = {}) {
  if (nth == last) return;
  if (par::is_selected_in_order(Range(first, last), 1))
    return std::nth_element(first, nth, last, std::move(less));
  par::stable_sort(first, last, std::move(less));
}

template <class Iterator, class Less = std::less<>>
void partial_sort(Iterator first, Iterator middle, Iterator last, Less less = {}) {
  if (first == middle) return;
  if (par::is_selected_in_order(Range(first, last), Range(first, middle).size))
    return std::partial_sort(first, middle, last, std::move(less));
  par::stable_sort(first, last, std::move(less));
}

template <class In, class Out, class Less = std::less<>>
Out partial_sort_copy(In first, In last, Out result, Out result_last, Less less = {}) {
  using T = ValueOf<Out>;
  const Range in(first, last);
  const Range out(result, at_most(in.size, Range(result, result_last).size));
  if (out.size == 0) return result;
  if constexpr (!std::is_convertible_v<ReferenceOf<In>, T>) {
    stay_in_order("its elements do not convert to the type of its output");
  } else if (!par::is_selected_in_order(in, out.size)) {
    const Passes passes = open_passes();
    const Scratch<T> copies(in.size, passes.cores() != 0);
    Slot<T>* const slots = copies.slots();
    passes.visit(in.size, [from = in.at, slots](std::size_t index) { slots[index].set(*from(index)); });
    par::sort_elements(par::values_in<T>(slots), in.size, less);
    passes.visit(out.size,
                 [to = out.at, slots](std::size_t index) { *to(index) = std::move(slots[index].value); });
    return out.end();
  }
  return std::partial_sort_copy(first, last, result, result_last, std::move(less));
}

/// The first index from `low` up to `high` that does not pass, if all that pass come first.
template <class Test>
std::size_t bisect(std::size_t low, std::size_t high, Test test) {
  while (low < high) {
    const std::size_t middle = low + (high - low) / 2;
    if (test(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/// How many elements of each range come before a piece.
struct Cut {
  std::size_t left, right;
};

/// The comparison gets one element of each range, since their types may differ.
template <class LeftAt, class RightAt, class Less>
struct TwoRanges {
  TwoRanges(LeftAt left_at, RightAt right_at, Cut end, Less& less)
      : left(left_at, end.left), right(right_at, end.right), end(end), less(less) {}

  bool is_left_less(std::size_t i, std::size_t j) const {
    return static_cast<bool>(less(*left(i), *right(j)));
  }
  bool is_right_less(std::size_t i, std::size_t j) const {
    return static_cast<bool>(less(*right(j), *left(i)));
  }

  Cut cut_merge(std::size_t before) const {
    const std::size_t taken = par::bisect(before - at_most(before, end.right), at_most(before, end.left),
                                          [&](std::size_t i) { return !is_right_less(i, before - 1 - i); });
    return {taken, before - taken};
  }

  /// Sets pair the kth of some equal elements with the kth in the other range, so a cut must not part them.
  Cut cut_sets(std::size_t before) const {
    const Cut cut = cut_merge(before);
    if (cut.left == 0 || cut.right == end.right || is_left_less(cut.left - 1, cut.right)) return cut;
    const std::size_t i = cut.left - 1, j = cut.right;
    const Cut first{par::bisect(0, i, [&](std::size_t k) { return is_left_less(k, j); }),
                    par::bisect(0, j, [&](std::size_t k) { return is_right_less(i, k); })};
    const Cut equal{
        par::bisect(i, end.left, [&](std::size_t k) { return !is_right_less(k, j); }) - first.left,
        par::bisect(j, end.right, [&](std::size_t k) { return !is_left_less(i, k); }) - first.right};
    const std::size_t passed = before - first.left - first.right;
    const std::size_t each = passed - at_most(passed / 2, at_most(equal.left, equal.right));
    return {first.left + at_most(each, equal.left), first.right + at_most(each, equal.right)};
  }

  Bounded<LeftAt> left;
  Bounded<RightAt> right;
  Cut end;
  Less& less;
};

class Pieces {
 public:
  template <class FindCut>
  Pieces(const Passes& passes, std::size_t total, FindCut find_cut)
      : passes_(passes),
        length_(passes.cores() != 0 ? total / (8 * passes.cores()) + 1024 : 16),
        count_(divide_up(total, length_)),
        cuts_(count_ + 1, passes.cores() != 0) {
    passes.visit(count_ + 1, [find_cut, total, length = length_, cuts = cuts_.slots()](std::size_t k) {
      cuts[k].set(find_cut(at_most(k * length, total)));
    });
  }

  std::size_t count() const { return count_; }

  /// Calls `body(piece, from, to)` with each piece's cuts.
  template <class Body>
  void each(Body body) const {
    const auto item = [body, cuts = cuts_.slots()](std::size_t k) {
      body(k, cuts[k].value, cuts[k + 1].value);
    };
    passes_.cores() != 0 ? passes_.share(count_, item) : passes_.launch(count_, item);
  }

 private:
  const Passes& passes_;
  std::size_t length_;
  std::size_t count_;
  Scratch<Cut> cuts_;
};

/// Calls `put(place, iterator)` for each element. A piece compares only its own, so `put` may move them.
template <class Ranges, class Put>
void merge_ranges(const Passes& passes, const Ranges& ranges, Put put) {
  const Pieces pieces(passes, ranges.end.left + ranges.end.right,
                      [ranges](std::size_t before) { return ranges.cut_merge(before); });
  pieces.each([ranges, put](std::size_t /*piece*/, Cut from, Cut to) {
    for (std::size_t place = from.left + from.right; place < to.left + to.right; ++place) {
      if (from.left >= to.left || (from.right < to.right && ranges.is_right_less(from.left, from.right))) {
        put(place, ranges.right(from.right++));
      } else {
        put(place, ranges.left(from.left++));
      }
    }
  });
}

template <class In, class Other, class Out, class Less = std::less<>>
Out merge(In first, In last, Other second, Other second_last, Out result, Less less = {}) {
  const Range in(first, last);
  const Range other(second, second_last);
  const Range out(result, in.size + other.size);
  if (par::overlap(in, out) || par::overlap(other, out)) {
    stay_in_order(overlap_reason);
    return std::merge(first, last, second, second_last, result, std::move(less));
  }
  par::merge_ranges(open_passes(), TwoRanges{in.at, other.at, Cut{in.size, other.size}, less},
                    [to = Bounded(out.at, out.size)](std::size_t place, auto from) { *to(place) = *from; });
  return out.end();
}

template <class Iterator, class Less = std::less<>>
void inplace_merge(Iterator first, Iterator middle, Iterator last, Less less = {}) {
  if (first == middle || middle == last) return;
  const Range all(first, last), back(middle, last);
  const Passes passes = open_passes();
  const Scratch<ValueOf<Iterator>> merged(all.size, passes.cores() != 0);
  auto* const slots = merged.slots();
  par::merge_ranges(passes, TwoRanges{all.at, back.at, Cut{all.size - back.size, back.size}, less},
                    [slots](std::size_t place, Iterator from) { slots[place].set(std::move(*from)); });
  passes.visit(all.size,
               [at = all.at, slots](std::size_t index) { *at(index) = std::move(slots[index].value); });
}

/// Which elements an operation on sets keeps.
enum Kept : unsigned { only_left = 1, only_right = 2, both = 4 };

template <unsigned Keeps, class Ranges, class Keep>
void walk_sets(const Ranges& ranges, Cut from, Cut to, Keep keep) {
  while (from.left < to.left || from.right < to.right) {
    if (from.right >= to.right || (from.left < to.left && ranges.is_left_less(from.left, from.right))) {
      if constexpr ((Keeps & only_left) != 0) keep(ranges.left(from.left));
      ++from.left;
    } else if (from.left >= to.left || ranges.is_right_less(from.left, from.right)) {
      if constexpr ((Keeps & only_right) != 0) keep(ranges.right(from.right));
      ++from.right;
    } else {
      if constexpr ((Keeps & both) != 0) keep(ranges.left(from.left));
      ++from.left, ++from.right;
    }
  }
}

/// Counts what the operation keeps, and returns `finish(count, ranges, pieces, places)`.
template <unsigned Keeps, class In, class Other, class Less, class Finish>
auto count_kept(const Range<In>& in, const Range<Other>& other, Less& less, Finish finish) {
  const Passes passes = open_passes();
  const TwoRanges ranges{in.at, other.at, Cut{in.size, other.size}, less};
  const Pieces pieces(passes, in.size + other.size,
                      [ranges](std::size_t before) { return ranges.cut_sets(before); });
  const Scratch<std::uint64_t> scratch(pieces.count() + 1, passes.cores() != 0);
  Room<std::uint64_t>* const places = scratch.slots();
  places[pieces.count()].set(0);
  pieces.each([ranges, places](std::size_t piece, Cut from, Cut to) {
    std::uint64_t kept = 0;
    par::walk_sets<Keeps>(ranges, from, to, [&kept](const auto& /*element*/) { ++kept; });
    places[piece].set(kept);
  });
  const auto counts = par::values_in<std::uint64_t>(places);
  ferry::exclusive_scan(counts, counts + (pieces.count() + 1), counts, std::uint64_t{0});
  return finish(places[pieces.count()].value, ranges, pieces, places);
}

template <unsigned Keeps, class In, class Other, class Out, class Less>
Out combine_sets(const Range<In>& in, const Range<Other>& other, Out result, Less& less) {
  const auto write = [&](std::size_t count, const auto& ranges, const Pieces& pieces,
                         Room<std::uint64_t>* places) {
    const Range out(result, count);
    if (par::overlap(in, out) || par::overlap(other, out)) {
      stay_in_order(overlap_reason);
      par::walk_sets<Keeps>(ranges, {0, 0}, ranges.end, [&](auto from) { *result = *from, ++result; });
      return result;
    }
    pieces.each([ranges, places, at = Bounded(out.at, count)](std::size_t piece, Cut from, Cut to) {
      std::size_t place = places[piece].value;
      par::walk_sets<Keeps>(ranges, from, to, [&](auto element) { *at(place++) = *element; });
    });
    return out.end();
  };
  return par::count_kept<Keeps>(in, other, less, write);
}

template <class In, class Other, class Less = std::less<>>
bool includes(In first, In last, Other second, Other second_last, Less less = {}) {
  return par::count_kept<only_right>(
      Range(first, last), Range(second, second_last), less,
      [](std::size_t missing, const auto&... /*rest*/) { return missing == 0; });
}

template <class In, class Other, class Out, class Less = std::less<>>
Out set_union(In first, In last, Other second, Other second_last, Out result, Less less = {}) {
  return par::combine_sets<only_left | only_right | both>(Range(first, last), Range(second, second_last),
                                                          result, less);
}

template <class In, class Other, class Out, class Less = std::less<>>
Out set_intersection(In first, In last, Other second, Other second_last, Out result, Less less = {}) {
  return par::combine_sets<both>(Range(first, last), Range(second, second_last), result, less);
}

template <class In, class Other, class Out, class Less = std::less<>>
Out set_difference(In first, In last, Other second, Other second_last, Out result, Less less = {}) {
  return par::combine_sets<only_left>(Range(first, last), Range(second, second_last), result, less);
}

template <class In, class Other, class Out, class Less = std::less<>>
Out set_symmetric_difference(In first, In last, Other second, Other second_last, Out result, Less less = {}) {
  return par::combine_sets<only_left | only_right>(Range(first, last), Range(second, second_last), result,
                                                   less);
}

}  // namespace ferry::detail::par
