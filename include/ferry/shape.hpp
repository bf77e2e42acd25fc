// As much of a C++ type as a template can see, to check it against a loaded function's.
#pragma once

#include <cstddef>
#include <type_traits>

namespace ferry::detail {

struct Shape {
  enum Kind { nothing, boolean, signed_integer, unsigned_integer, floating, pointer, record };

  Kind kind;
  bool indirect;  // passed as a pointer or a reference to this shape
  std::size_t size;
  std::size_t alignment;
};

template <class T>
constexpr Shape::Kind kind_of() {
  if constexpr (std::is_enum_v<T>) return kind_of<std::underlying_type_t<T>>();
  if (std::is_same_v<T, bool>) return Shape::boolean;
  if (std::is_pointer_v<T>) return Shape::pointer;
  if (std::is_floating_point_v<T>) return Shape::floating;
  if (std::is_class_v<T> || std::is_union_v<T>) return Shape::record;
  if constexpr (std::is_constructible_v<T, int> && !std::is_class_v<T> && !std::is_union_v<T>) {
    return T(-1) < T(0) ? Shape::signed_integer : Shape::unsigned_integer;
  }
  return Shape::record;
}

/// What a parameter of type T reads: T itself, or what it points or refers to.
template <class T>
using Pointee = std::remove_cv_t<
    std::conditional_t<std::is_reference_v<T>, std::remove_reference_t<T>, std::remove_pointer_t<T>>>;

template <class T, class = void>
inline constexpr bool has_size = false;
template <class T>
inline constexpr bool has_size<T, std::enable_if_t<std::is_object_v<T> && alignof(T) != 0>> = true;

template <class T>
constexpr Shape shape_of() {
  constexpr bool indirect = std::is_pointer_v<T> || std::is_reference_v<T>;
  using Element = Pointee<T>;
  if constexpr (has_size<Element>) {
    return {kind_of<Element>(), indirect, sizeof(Element), alignof(Element)};
  } else {
    return {Shape::nothing, indirect, 0, 0};
  }
}

}  // namespace ferry::detail
