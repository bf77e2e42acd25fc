// The iterator of a view that computes its elements claims a lower category than it has, and most of
// libstdc++'s algorithms then refuse it. So both forms of an algorithm get it in a wrapper that tells the
// truth.
#pragma once

#include <cstddef>
#include <iterator>
#include <utility>

namespace ferry::detail::par {

template <class Argument>
Argument&& promoted(Argument&& argument) {
  return std::forward<Argument>(argument);
}

/// Undoes that for an algorithm's result.
template <class Result>
struct Demoted {
  using Type = Result;
};
template <class First, class Second>
struct Demoted<std::pair<First, Second>> {
  using Type = std::pair<typename Demoted<First>::Type, typename Demoted<Second>::Type>;
};

#ifdef __cpp_lib_ranges

template <class Iterator>
using TrueCategory =
    std::conditional_t<std::random_access_iterator<Iterator>, std::random_access_iterator_tag,
                       std::conditional_t<std::bidirectional_iterator<Iterator>,
                                          std::bidirectional_iterator_tag, std::forward_iterator_tag>>;

template <class Iterator>
struct Promoted {
  // NOLINTBEGIN(readability-identifier-naming)
  using iterator_category = TrueCategory<Iterator>;
  using value_type = std::iter_value_t<Iterator>;
  using difference_type = std::ptrdiff_t;
  using reference = std::iter_reference_t<Iterator>;
  using pointer = void;
  // NOLINTEND(readability-identifier-naming)

  operator Iterator() const { return base; }
  reference operator*() const { return *base; }
  reference operator[](difference_type offset) const { return *(*this + offset); }
  Promoted& operator++() { return ++base, *this; }
  Promoted& operator--() { return --base, *this; }
  Promoted operator++(int) { return {base++}; }
  Promoted operator--(int) { return {base--}; }
  Promoted& operator+=(difference_type offset) {
    return base += std::iter_difference_t<Iterator>(offset), *this;
  }
  Promoted& operator-=(difference_type offset) { return *this += -offset; }
  Promoted operator+(difference_type offset) const { return Promoted(*this) += offset; }
  Promoted operator-(difference_type offset) const { return Promoted(*this) -= offset; }
  difference_type operator-(const Promoted& other) const {
    return static_cast<difference_type>(base - other.base);
  }
  bool operator==(const Promoted& other) const { return base == other.base; }
  auto operator<=>(const Promoted& other) const { return (*this - other) <=> 0; }

  Iterator base;
};

template <class Iterator>
concept understates_category = std::forward_iterator<Iterator> && !requires {
  requires std::convertible_to<typename std::iterator_traits<Iterator>::iterator_category,
                               TrueCategory<Iterator>>;
};

template <class Argument>
  requires understates_category<std::remove_cvref_t<Argument>>
Promoted<std::remove_cvref_t<Argument>> promoted(Argument&& iterator) {
  return {iterator};
}

template <class Iterator>
struct Demoted<Promoted<Iterator>> {
  using Type = Iterator;
};

#endif

}  // namespace ferry::detail::par
