// Columns that the application already has on the GPU, as another library's arrays are. Their `data` is the
// device's address with a mark, since the layout of a Column has no room for a flag.
//
// Only a launch that names that device may have them. It follows the work in the application's default
// stream, and has ended when it returns. A column for results is written in place, also by a round that
// fails, so it must overlap no input.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ferry/loop.hpp"

namespace ferry::runtime {

inline constexpr std::uint64_t on_device_mark = std::uint64_t{1} << 63;

inline bool is_on_device(const detail::Column& column) {
  return column.access != detail::Column::address &&
         (reinterpret_cast<std::uint64_t>(column.data) & on_device_mark) != 0;
}

inline bool has_columns_on_device(const detail::Loop& loop) {
  return std::any_of(loop.columns, loop.columns + loop.column_count, is_on_device);
}

}  // namespace ferry::runtime
