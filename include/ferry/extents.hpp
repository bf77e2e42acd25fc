// Ranges of two and three dimensions.
#pragma once

#include <cstddef>
#include <type_traits>

#include "ferry/loop.hpp"

namespace ferry {
namespace detail {

[[noreturn]] void refuse_count(std::size_t count);
[[noreturn]] void refuse_extents(const std::size_t* lengths, std::size_t rank);

/// No machine would finish more, and a negative number converts to more.
inline constexpr std::size_t most_items = std::size_t{1} << 56;

inline void check_count(std::size_t count) {
  if (count > most_items) refuse_count(count);
}

template <class T>
inline constexpr bool is_length =
    std::is_convertible_v<T, std::size_t> && !std::is_floating_point_v<T> && !std::is_pointer_v<T>;

}  // namespace detail

/// The lengths of a range, such as `{nz, ny, nx}`. Neighbouring items differ in the last index.
template <std::size_t Rank>
struct Extents {
  static_assert(Rank == 2 || Rank == 3);

  template <class... Integers,
            class = std::enable_if_t<sizeof...(Integers) == Rank && (detail::is_length<Integers> && ...)>>
  constexpr Extents(Integers... given) : lengths{static_cast<std::size_t>(given)...} {}

  std::size_t lengths[Rank];
};

namespace detail {

template <std::size_t Rank>
std::size_t count_items(const Extents<Rank>& extents) {
  std::size_t count = 1;
  bool is_empty = false, is_negative = false, overflows = false;
  for (const std::size_t length : extents.lengths) {
    is_empty = is_empty || length == 0;
    is_negative = is_negative || static_cast<std::ptrdiff_t>(length) < 0;
    overflows = __builtin_mul_overflow(count, length, &count) || overflows;
  }
  if (is_negative || (!is_empty && (overflows || count > most_items)))
    ferry_inside_item() ? refuse_count(is_negative ? ~std::size_t{0} : most_items + 1)
                        : refuse_extents(extents.lengths, Rank);
  return count;
}

/// The callable as a function of the item's number.
template <std::size_t Rank, class Callable>
auto flattened(const Extents<Rank>& extents, Callable& callable) {
  const std::size_t width = extents.lengths[Rank - 1];
  if constexpr (Rank == 2) {
    return [&callable, width](std::size_t item) -> decltype(auto) {
      return callable(item / width, item % width);
    };
  } else {
    return [&callable, width, height = extents.lengths[1]](std::size_t item) -> decltype(auto) {
      const std::size_t row = item / width;
      return callable(row / height, row % height, item % width);
    };
  }
}

}  // namespace detail
}  // namespace ferry
