// The standard reductions, extremes and scans.
#pragma once

#include <functional>
#include <numeric>

#include "ferry/execution/call_site.hpp"
#include "ferry/execution/in_order.hpp"
#include "ferry/execution/ranges.hpp"
#include "ferry/reduce.hpp"
#include "ferry/scan.hpp"

namespace ferry::detail::par {

struct Unchanged {
  template <class T>
  T&& operator()(T&& value) const {
    return std::forward<T>(value);
  }
};

/// The program's operation gets lvalues, as from libstdc++, and its result is converted to T.
template <class T, class Operation>
struct Combining {
  template <class Left, class Right>
  T operator()(Left&& left, Right&& right) const {
    return operation(left, right);
  }

  Operation& operation;
};

/// `with_term(index, use)` returns `use(term)`, since a term may refer to a temporary. Its type is Given.
template <class Given, class T, class Operation, class WithTerm>
T reduce_terms(std::size_t count, T initial, Operation& operation, WithTerm with_term) {
  const Combining<T, Operation> combine{operation};
  constexpr bool are_numbers = std::is_arithmetic_v<T> && std::is_arithmetic_v<std::decay_t<Given>>;
  constexpr bool is_addition =
      std::is_same_v<Operation, std::plus<>> || std::is_same_v<Operation, std::plus<T>>;
  if (count == 0) return initial;
  if constexpr (are_numbers || std::is_same_v<std::decay_t<Given>, T>) {
    const auto term = [with_term](std::size_t index) {
      return with_term(index, [](auto&& given) -> T { return std::forward<decltype(given)>(given); });
    };
    if constexpr (are_numbers && is_addition && sizeof(T) >= sizeof(int)) {
      return initial + ferry::sum(count, term);
    } else {
      return ferry::reduce(count, term, std::move(initial), combine);
    }
  } else {
    // Only the operation can make a T, from two terms.
    const auto pair = [with_term, combine](std::size_t index) {
      return with_term(2 * index, [&](auto&& left) {
        return with_term(2 * index + 1, [&](auto&& right) { return combine(left, right); });
      });
    };
    T most = ferry::reduce(count / 2, pair, std::move(initial), combine);
    if (count % 2 == 0) return most;
    return with_term(count - 1, [&](auto&& last) { return combine(most, last); });
  }
}

inline constexpr const char* uncopyable_reason = "its running value cannot be copied";

template <class In, class T, class Operation, class Function>
T transform_reduce(In first, In last, T initial, Operation operation, Function function) {
  if constexpr (std::is_copy_constructible_v<T>) {
    const Range in(first, last);
    return par::reduce_terms<decltype(function(*first))>(
        in.size, std::move(initial), operation, [at = in.at, &function](std::size_t index, auto use) {
          return use(par::own<In>(function)(*at(index)));
        });
  } else {
    stay_in_order(uncopyable_reason);
    return in_order::transform_reduce(first, last, std::move(initial), std::move(operation),
                                      std::move(function));
  }
}

template <class In, class Other, class T, class Operation, class Function>
T transform_reduce(In first, In last, Other second, T initial, Operation operation, Function function) {
  if constexpr (std::is_copy_constructible_v<T>) {
    const Range in(first, last);
    const Range other(second, in.size);
    return par::reduce_terms<decltype(function(*first, *second))>(
        in.size, std::move(initial), operation,
        [left = in.at, right = other.at, &function](std::size_t index, auto use) {
          return use(par::own<In, Other>(function)(*left(index), *right(index)));
        });
  } else {
    stay_in_order(uncopyable_reason);
    return in_order::transform_reduce(first, last, second, std::move(initial), std::move(operation),
                                      std::move(function));
  }
}

template <class In, class Other, class T>
T transform_reduce(In first, In last, Other second, T initial) {
  return par::transform_reduce(first, last, second, std::move(initial), std::plus<>(), std::multiplies<>());
}

template <class In, class T = ValueOf<In>, class Operation = std::plus<>>
T reduce(In first, In last, T initial = T(), Operation operation = {}) {
  return par::transform_reduce(first, last, std::move(initial), std::move(operation), Unchanged());
}

template <class T>
struct Candidate {
  T value;
  std::size_t index;
};

/// The element that remains when each one takes the lead if `beats(later, earlier)`.
template <class In, class Beats>
In find_extreme(const Range<In>& in, Beats beats) {
  if (in.size < 2) return in.at(0);
  using T = std::remove_cv_t<ValueOf<In>>;
  if constexpr (is_cheap_to_copy<T> && std::is_same_v<std::decay_t<ReferenceOf<In>>, T>) {
    const auto candidate = [at = in.at](std::size_t index) { return Candidate<T>{*at(index), index}; };
    auto better = [beats](Candidate<T> earlier, Candidate<T> later) {
      return beats(later.value, earlier.value) ? later : earlier;
    };
    return in.at(
        detail::reduce_in_order<Candidate<T>, false>(in.size, candidate, better, from_environment).index);
  } else {
    const auto candidate = [](std::size_t index) { return index; };
    auto better = [at = in.at, beats](std::size_t earlier, std::size_t later) {
      return beats(*at(later), *at(earlier)) ? later : earlier;
    };
    return in.at(detail::reduce_in_order<std::size_t, false>(in.size, candidate, better, from_environment));
  }
}

template <class In, class Less>
In find_first_least(const Range<In>& in, Less& less) {
  return par::find_extreme(in, [&less](auto&& later, auto&& earlier) { return less(later, earlier); });
}

template <class In, class Less = std::less<>>
In min_element(In first, In last, Less less = {}) {
  return par::find_first_least(Range(first, last), less);
}

template <class In, class Less = std::less<>>
In max_element(In first, In last, Less less = {}) {
  return par::find_extreme(Range(first, last),
                           [&less](auto&& later, auto&& earlier) { return less(earlier, later); });
}

template <class In, class Less = std::less<>>
std::pair<In, In> minmax_element(In first, In last, Less less = {}) {
  const Range in(first, last);
  return {par::find_first_least(in, less),
          par::find_extreme(in, [&less](auto&& later, auto&& earlier) { return !less(later, earlier); })};
}

/// `initial` is one T, or nothing.
template <class T, bool IsInclusive, class In, class Out, class Operation, class Function, class... Initial>
Out scan_terms(In first, In last, Out result, Operation& operation, Function& function, Initial&... initial) {
  const auto stay = [&](const char* reason) {
    stay_in_order(reason);
    if constexpr (IsInclusive) {
      return std::transform_inclusive_scan(first, last, result, operation, function, std::move(initial)...);
    } else {
      return std::transform_exclusive_scan(first, last, result, std::move(initial)..., operation, function);
    }
  };
  if constexpr (!std::is_copy_constructible_v<T>) {
    return stay(uncopyable_reason);
  } else if constexpr (!std::is_convertible_v<decltype(function(*first)), T>) {
    return stay("its elements do not convert to the type of its initial value");
  } else {
    const Range in(first, last);
    const Range out(result, in.size);
    if (in.size == 0) return result;
    if (par::is_shifted(in, out)) return stay(overlap_reason);
    Combining<T, Operation> combine{operation};
    const auto terms = par::computed_from<T>(
        in, [at = in.at, &function](std::size_t index) -> T { return function(*at(index)); });
    Slot<T> start;
    (start.set(std::move(initial)), ...);
    detail::scan_range<T, IsInclusive, sizeof...(Initial) != 0>(terms, terms + in.size, par::elements_of(out),
                                                                start, combine, from_environment);
    return out.end();
  }
}

template <class In, class Out, class Operation, class Function, class T>
Out transform_inclusive_scan(In first, In last, Out result, Operation operation, Function function,
                             T initial) {
  return par::scan_terms<T, true>(first, last, result, operation, function, initial);
}

template <class In, class Out, class Operation, class Function>
Out transform_inclusive_scan(In first, In last, Out result, Operation operation, Function function) {
  using T = std::decay_t<decltype(function(*first))>;
  return par::scan_terms<T, true>(first, last, result, operation, function);
}

template <class In, class Out, class T, class Operation, class Function>
Out transform_exclusive_scan(In first, In last, Out result, T initial, Operation operation,
                             Function function) {
  return par::scan_terms<T, false>(first, last, result, operation, function, initial);
}

template <class In, class Out, class Operation, class T>
Out inclusive_scan(In first, In last, Out result, Operation operation, T initial) {
  return par::transform_inclusive_scan(first, last, result, std::move(operation), Unchanged(),
                                       std::move(initial));
}

template <class In, class Out, class Operation = std::plus<>>
Out inclusive_scan(In first, In last, Out result, Operation operation = {}) {
  Unchanged unchanged;
  return par::scan_terms<ValueOf<In>, true>(first, last, result, operation, unchanged);
}

template <class In, class Out, class T, class Operation = std::plus<>>
Out exclusive_scan(In first, In last, Out result, T initial, Operation operation = {}) {
  return par::transform_exclusive_scan(first, last, result, std::move(initial), std::move(operation),
                                       Unchanged());
}

}  // namespace ferry::detail::par
