// The standard algorithms that look for the first index with some property.
#pragma once

#include <functional>

#include "ferry/execution/ranges.hpp"
#include "ferry/reduce.hpp"

namespace ferry::detail::par {

/// Calls `search(first, count)` for ever longer stretches until it returns true, so an early find ends early.
template <class Search>
bool search_stretches(std::size_t count, Search search) {
  const Passes passes = open_passes();
  // A launch on a GPU takes as long as some millions of light tests.
  std::size_t length = passes.cores() != 0 ? std::size_t{1} << 14 : std::size_t{1} << 22;
  for (std::size_t first = 0; first < count; first += length, length *= 4) {
    if (search(first, at_most(count - first, length))) return true;
  }
  return false;
}

struct Least {
  std::size_t operator()(std::size_t left, std::size_t right) const { return at_most(left, right); }
};

/// The first index that passes, or `count`.
template <class Test>
std::size_t first_where(std::size_t count, Test test) {
  std::size_t found = count;
  par::search_stretches(count, [&](std::size_t first, std::size_t length) {
    const auto index_if_passing = [test, first, count](std::size_t k) {
      return test(first + k) ? first + k : count;
    };
    found = ferry::reduce(length, index_if_passing, count, Least());
    return found != count;
  });
  return found;
}

/// A device adds faster than it reduces.
template <class Test>
bool any_where(std::size_t count, Test test) {
  return par::search_stretches(count, [&](std::size_t first, std::size_t length) {
    return ferry::sum(length, [test, first](std::size_t k) { return static_cast<bool>(test(first + k)); }) !=
           0;
  });
}

template <class In, class Test>
auto of_element(const Range<In>& in, Test& test) {
  return [at = in.at, &test](std::size_t index) { return static_cast<bool>(test(*at(index))); };
}

template <class In, class Test>
In find_if(In first, In last, Test test) {
  const Range in(first, last);
  return in.at(par::first_where(in.size, par::of_element(in, test)));
}

template <class In, class Test>
In find_if_not(In first, In last, Test test) {
  return par::find_if(first, last, par::negated(test));
}

template <class In, class T>
In find(In first, In last, const T& value) {
  return par::find_if(first, last, par::equal_to_value(value));
}

template <class In, class Test>
bool any_of(In first, In last, Test test) {
  const Range in(first, last);
  return par::any_where(in.size, par::of_element(in, test));
}

template <class In, class Test>
bool none_of(In first, In last, Test test) {
  return !par::any_of(first, last, std::move(test));
}

template <class In, class Test>
bool all_of(In first, In last, Test test) {
  return !par::any_of(first, last, par::negated(test));
}

template <class In, class Test>
auto count_if(In first, In last, Test test) {
  const Range in(first, last);
  using Difference = typename std::iterator_traits<In>::difference_type;
  return static_cast<Difference>(ferry::sum(in.size, par::of_element(in, test)));
}

template <class In, class T>
auto count(In first, In last, const T& value) {
  return par::count_if(first, last, par::equal_to_value(value));
}

template <class In, class Test>
bool is_partitioned(In first, In last, Test test) {
  In border = par::find_if(first, last, par::negated(test));
  if (border == last) return true;
  return !par::any_of(++border, last, std::move(test));
}

template <class In, class Sought, class Equal = std::equal_to<>>
In find_first_of(In first, In last, Sought sought_first, Sought sought_last, Equal equal = {}) {
  const Range sought(sought_first, sought_last);
  return par::find_if(first, last, [at = sought.at, size = sought.size, &equal](auto&& element) {
    for (std::size_t k = 0; k < size; ++k) {
      if (equal(element, *at(k))) return true;
    }
    return false;
  });
}

/// The first or last place where the sought range occurs.
template <bool IsLast, class In, class Sought, class Equal>
In find_occurrence(const Range<In>& in, const Range<Sought>& sought, Equal& equal) {
  if (sought.size == 0) return IsLast ? in.end() : in.at(0);
  if (sought.size > in.size) return in.end();
  const std::size_t starts = in.size - sought.size + 1;
  const auto start_of = [starts](std::size_t index) { return IsLast ? starts - 1 - index : index; };
  const std::size_t found = par::first_where(
      starts, [at = in.at, wanted = sought.at, size = sought.size, start_of, &equal](std::size_t index) {
        for (std::size_t k = 0; k < size; ++k) {
          if (!equal(*at(start_of(index) + k), *wanted(k))) return false;
        }
        return true;
      });
  return found == starts ? in.end() : in.at(start_of(found));
}

template <class In, class Sought, class Equal = std::equal_to<>>
In search(In first, In last, Sought sought_first, Sought sought_last, Equal equal = {}) {
  return par::find_occurrence<false>(Range(first, last), Range(sought_first, sought_last), equal);
}

template <class In, class Sought, class Equal = std::equal_to<>>
In find_end(In first, In last, Sought sought_first, Sought sought_last, Equal equal = {}) {
  return par::find_occurrence<true>(Range(first, last), Range(sought_first, sought_last), equal);
}

template <class In, class Size, class T, class Equal = std::equal_to<>>
In search_n(In first, In last, Size size, const T& value, Equal equal = {}) {
  const Range in(first, last);
  const std::size_t length = par::count_of(size);
  if (length == 0) return first;
  if (length > in.size) return last;
  const std::size_t starts = in.size - length + 1;
  // Only the item at the start of a run follows it, so the work is linear.
  const std::size_t found =
      par::first_where(starts, [at = in.at, length, held = Held<T>{value}, &equal](std::size_t index) {
        if (index != 0 && equal(*at(index - 1), held.value)) return false;
        for (std::size_t k = 0; k < length; ++k) {
          if (!equal(*at(index + k), held.value)) return false;
        }
        return true;
      });
  return found == starts ? last : in.at(found);
}

template <class In, class Equal = std::equal_to<>>
In adjacent_find(In first, In last, Equal equal = {}) {
  const Range in(first, last);
  if (in.size < 2) return last;
  const std::size_t found = par::first_where(in.size - 1, [at = in.at, &equal](std::size_t index) {
    return static_cast<bool>(equal(*at(index), *at(index + 1)));
  });
  return found == in.size - 1 ? last : in.at(found);
}

template <class In, class Less = std::less<>>
In is_sorted_until(In first, In last, Less less = {}) {
  In descent =
      par::adjacent_find(first, last, [&less](auto&& left, auto&& right) { return less(right, left); });
  return descent == last ? last : ++descent;
}

template <class In, class Less = std::less<>>
bool is_sorted(In first, In last, Less less = {}) {
  return par::is_sorted_until(first, last, std::move(less)) == last;
}

template <class In, class Less = std::less<>>
In is_heap_until(In first, In last, Less less = {}) {
  const Range in(first, last);
  if (in.size < 2) return last;
  return in.at(1 + par::first_where(in.size - 1, [at = in.at, &less](std::size_t index) {
                 return static_cast<bool>(less(*at(index / 2), *at(index + 1)));
               }));
}

template <class In, class Less = std::less<>>
bool is_heap(In first, In last, Less less = {}) {
  return par::is_heap_until(first, last, std::move(less)) == last;
}

template <class In, class Other, class Equal>
auto differs(const Range<In>& in, const Range<Other>& other, Equal& equal) {
  return [left = in.at, right = other.at, &equal](std::size_t index) {
    return !equal(*left(index), *right(index));
  };
}

template <class In, class Other, class Equal>
std::pair<In, Other> find_mismatch(const Range<In>& in, const Range<Other>& other, Equal& equal) {
  const std::size_t found = par::first_where(at_most(in.size, other.size), par::differs(in, other, equal));
  return {in.at(found), other.at(found)};
}

template <class In, class Other, class Equal = std::equal_to<>>
std::pair<In, Other> mismatch(In first, In last, Other second, Equal equal = {}) {
  const Range in(first, last);
  return par::find_mismatch(in, Range(second, in.size), equal);
}

template <class In, class Other, class Equal>
std::pair<In, Other> mismatch(In first, In last, Other second, Other second_last, Equal equal) {
  return par::find_mismatch(Range(first, last), Range(second, second_last), equal);
}

template <class In, class Other>
std::pair<In, Other> mismatch(In first, In last, Other second, Other second_last) {
  return par::mismatch(first, last, second, second_last, std::equal_to<>());
}

template <class In, class Other, class Equal = std::equal_to<>>
bool equal(In first, In last, Other second, Equal equal = {}) {
  const Range in(first, last);
  const Range other(second, in.size);
  return !par::any_where(in.size, par::differs(in, other, equal));
}

template <class In, class Other, class Equal>
bool equal(In first, In last, Other second, Other second_last, Equal equal) {
  const Range in(first, last);
  const Range other(second, second_last);
  return in.size == other.size && !par::any_where(in.size, par::differs(in, other, equal));
}

template <class In, class Other>
bool equal(In first, In last, Other second, Other second_last) {
  return par::equal(first, last, second, second_last, std::equal_to<>());
}

template <class In, class Other, class Less = std::less<>>
bool lexicographical_compare(In first, In last, Other second, Other second_last, Less less = {}) {
  auto [left, right] = par::mismatch(first, last, second, second_last, [&less](auto&& one, auto&& other) {
    return !less(one, other) && !less(other, one);
  });
  return right != second_last && (left == last || less(*left, *right));
}

}  // namespace ferry::detail::par
