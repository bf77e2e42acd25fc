#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

#include "ferry/extents.hpp"
#include "ferry/loop.hpp"

namespace ferry {
namespace detail {

template <class Callable>
void call_with_index(std::size_t index, void* callable, void* const* /*elements*/) {
  (*static_cast<Callable*>(callable))(index);
}

template <class T>
void* erase_type(T& object) {
  return const_cast<void*>(static_cast<const void*>(std::addressof(object)));
}

}  // namespace detail

/// Calls `body(i)` for each i below `count`, in parallel and in any order, and returns when all writes are
/// visible. An item's uncaught exception reaches the caller; other items then may or may not have run.
template <class Body>
void for_each(std::size_t count, Body&& body, const Options& options = {}) {
  using Callable = std::remove_reference_t<Body>;
  if constexpr (std::is_function_v<Callable>) {
    ferry::for_each(count, &body, options);
  } else if (ferry_inside_item()) {
    detail::check_count(count);
    for (std::size_t index = 0; index < count; ++index) body(index);
  } else {
    detail::launch({count, detail::call_with_index<Callable>, detail::erase_type(body)}, options);
  }
}

/// Calls `body(y, x)` for each point of `{ny, nx}`.
template <class Body>
void for_each(Extents<2> extents, Body&& body, const Options& options = {}) {
  ferry::for_each(detail::count_items(extents), detail::flattened(extents, body), options);
}

/// Calls `body(z, y, x)` for each point of `{nz, ny, nx}`.
template <class Body>
void for_each(Extents<3> extents, Body&& body, const Options& options = {}) {
  ferry::for_each(detail::count_items(extents), detail::flattened(extents, body), options);
}

}  // namespace ferry
