#include "runtime/gpu/transaction/columns.hpp"

#include <algorithm>

namespace ferry::runtime {

using detail::Column;

DeviceColumns::DeviceColumns(const detail::Loop& loop, abi::Items items, DeviceMemory& memory, Buffer& buffer)
    : memory_(memory), first_(items.first) {
  const auto [first, end] = items;
  const std::span columns(loop.columns, loop.column_count);
  const auto alignment_of = [](const Column& column) {
    return std::max<std::uint64_t>(256, column.alignment);
  };
  std::uint64_t total = 0;
  for (const Column& column : columns) {
    const std::uint64_t skipped = column.varies() ? first * column.element_size : 0;
    const std::uint64_t elements = column.varies() ? end - first : column.access == Column::shared ? 1 : 0;
    parts_.push_back(
        {column, static_cast<char*>(column.data) + skipped, elements * column.element_size, skipped, 0});
    on_host_.add(bytes_at(address_of(parts_.back().host), parts_.back().size), column.is_written());
    total += parts_.back().size + alignment_of(column);
  }
  Address next = buffer.reserve(total);
  for (std::size_t k = 0; k < columns.size(); ++k) {
    parts_[k].device = (next + alignment_of(columns[k]) - 1) & -alignment_of(columns[k]);
    next = parts_[k].device + parts_[k].size;
  }
}

std::uint64_t column_bytes_per_item(const detail::Loop& loop) {
  std::uint64_t bytes = 0;
  for (const Column& column : std::span(loop.columns, loop.column_count)) {
    if (column.varies()) bytes += column.element_size;
  }
  return bytes;
}

void DeviceColumns::upload() {
  for (const Part& part : parts_) {
    if (part.column.access == Column::update || (part.column.access != Column::write && !uploaded_)) {
      memory_.upload(part.device, part.host, part.size);
    }
  }
  uploaded_ = true;
}

void DeviceColumns::download() {
  for (const Part& part : parts_) {
    if (part.column.is_written()) memory_.download(part.host, part.device, part.size);
  }
}

void DeviceColumns::add_copies(Batch& batch) const {
  for (const Part& part : parts_) {
    const Column& column = part.column;
    const std::uint64_t offset = (batch.items.first - first_) * column.element_size;
    if (part.size == 0 || (!column.varies() && offset != 0)) continue;
    const Copy copy{reinterpret_cast<Address>(part.host) + offset, part.device + offset,
                    column.varies() ? (batch.items.end - batch.items.first) * column.element_size : part.size,
                    true};
    if (column.access != Column::write) batch.up.push_back(copy);
    if (column.is_written()) batch.down.push_back(copy);
  }
}

void DeviceColumns::point_at_device(std::span<std::uint64_t> words) const {
  for (std::size_t k = 0; k < parts_.size(); ++k) {
    if (parts_[k].column.access != Column::address)
      words[abi::first_column_word + k] = parts_[k].device - parts_[k].skipped;
  }
}

}  // namespace ferry::runtime
