// Gives the pointer parameters of a loaded or prebuilt function their elements: the real ones, or copies
// where nothing can tell.
#pragma once

#include "format/precompiled.hpp"

namespace ferry::runtime {

/// The column whose items get the addresses of this one's elements.
inline detail::Column in_place(const detail::Column& column) {
  return {column.data, column.varies() ? column.element_size : 0, 1, detail::Column::address};
}

/// Runs the loop's body on copies if it has one, and no pointer parameter may write what another is given.
/// Otherwise it runs `pointers.body` with those parameters' columns in place.
void launch_on_elements(const detail::Loop& loop, const abi::Pointers& pointers, const Options& options);

}  // namespace ferry::runtime
