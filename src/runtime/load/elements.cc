#include "runtime/load/elements.hpp"

#include <cstdint>
#include <memory>
#include <vector>

#include "ferry/team.hpp"

namespace ferry::runtime {
namespace {

using detail::Column;

bool overlap(const detail::Loop& loop, const abi::Pointers& pointers) {
  const bool* is_pointer = pointers.is_pointer;
  const auto begin = [](const Column& column) { return reinterpret_cast<std::uintptr_t>(column.data); };
  const auto end = [&](const Column& column) {
    if (column.access == Column::address) return begin(column) + pointers.reach;
    return begin(column) + column.element_size * (column.varies() ? loop.count : 1);
  };
  for (std::size_t writer = 0; writer < loop.column_count; ++writer) {
    const Column& written = loop.columns[writer];
    if (!is_pointer[writer] || (!written.is_written() && written.access != Column::address)) continue;
    for (std::size_t k = 0; k < loop.column_count; ++k) {
      const Column& other = loop.columns[k];
      if (k != writer && is_pointer[k] && begin(other) < end(written) && begin(written) < end(other))
        return true;
    }
  }
  return false;
}

}  // namespace

void launch_on_elements(const detail::Loop& loop, const abi::Pointers& pointers, const Options& options) {
  if (loop.body != nullptr && !overlap(loop, pointers)) return detail::launch(loop, options);
  std::vector columns(loop.columns, loop.columns + loop.column_count);
  bool updates = false;
  for (std::size_t k = 0; k < columns.size(); ++k) {
    if (!pointers.is_pointer[k]) continue;
    updates |= columns[k].is_written();
    columns[k] = in_place(columns[k]);
  }
  // A team gathers only copied columns, and such elements may hold addresses. So each member runs every item.
  const std::unique_ptr<detail::Team, detail::Team* (*)(detail::Team*)> suspended(
      updates ? detail::exchange_team(nullptr) : nullptr, detail::exchange_team);
  detail::launch({loop.count, pointers.body, loop.context, columns.data(), columns.size()}, options);
}

}  // namespace ferry::runtime
