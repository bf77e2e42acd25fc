// The sequential form of each algorithm: std's, but for those here.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <numeric>

namespace ferry::detail::par::in_order {

using namespace std;

template <class In, class Function>
void for_each(In first, In last, Function function) {
  std::for_each(first, last, std::move(function));
}

// std's reductions first combine elements with each other, in their own type, which may overflow.

template <class In, class T, class Operation, class Function>
T transform_reduce(In first, In last, T total, Operation operation, Function function) {
  for (; first != last; ++first) total = operation(total, function(*first));
  return total;
}

template <class In, class Other, class T, class Operation, class Function>
T transform_reduce(In first, In last, Other second, T total, Operation operation, Function function) {
  for (; first != last; ++first, static_cast<void>(++second))
    total = operation(total, function(*first, *second));
  return total;
}

template <class In, class Other, class T>
T transform_reduce(In first, In last, Other second, T total) {
  return in_order::transform_reduce(first, last, second, std::move(total), std::plus<>(),
                                    std::multiplies<>());
}

template <class In, class T = typename std::iterator_traits<In>::value_type, class Operation = std::plus<>>
T reduce(In first, In last, T total = T(), Operation operation = {}) {
  for (; first != last; ++first) total = operation(total, *first);
  return total;
}

}  // namespace ferry::detail::par::in_order
