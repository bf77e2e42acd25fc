#include "runtime/gpu/transaction/columns.hpp"

#include <algorithm>

#include "runtime/kernels/on_device.hpp"

namespace ferry::runtime {
namespace {

using detail::Column;

/// One that items update is copied on the device, since a round may have to be run again.
bool is_used_in_place(const Column& column) {
  return is_on_device(column) && column.access != Column::update;
}

Address on_device(const char* marked) { return address_of(marked) ^ on_device_mark; }

}  // namespace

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
    if (is_used_in_place(column)) parts_.back().size = 0;
    if (!is_on_device(column))
      on_host_.add(bytes_at(address_of(parts_.back().host), parts_.back().size), column.is_written());
    total += parts_.back().size + alignment_of(column);
  }
  Address next = buffer.reserve(total);
  for (std::size_t k = 0; k < columns.size(); ++k) {
    parts_[k].device = (next + alignment_of(columns[k]) - 1) & -alignment_of(columns[k]);
    next = parts_[k].device + parts_[k].size;
    if (is_used_in_place(columns[k])) parts_[k].device = on_device(parts_[k].host);
  }
  if (has_columns_on_device(loop)) memory.backend().follow_application();
}

std::uint64_t column_bytes_per_item(const detail::Loop& loop) {
  std::uint64_t bytes = 0;
  for (const Column& column : std::span(loop.columns, loop.column_count)) {
    if (column.varies() && !is_used_in_place(column)) bytes += column.element_size;
  }
  return bytes;
}

bool DeviceColumns::are_small_results() const {
  return parts_.size() == 1 && parts_[0].column.access == Column::write && !is_on_device(parts_[0].column) &&
         parts_[0].size <= 64 << 10;
}

void DeviceColumns::upload() {
  for (const Part& part : parts_) {
    if (is_on_device(part.column)) {
      if (part.size != 0) memory_.backend().copy(part.device, on_device(part.host), part.size);
    } else if (part.column.access == Column::update || (part.column.access != Column::write && !uploaded_)) {
      memory_.upload(part.device, part.host, part.size);
    }
  }
  uploaded_ = true;
}

void DeviceColumns::download() {
  for (const Part& part : parts_) {
    if (!part.column.is_written() || part.size == 0) continue;
    if (is_on_device(part.column)) {
      memory_.backend().copy(on_device(part.host), part.device, part.size);
      memory_.backend().wait();
    } else {
      memory_.download(part.host, part.device, part.size);
    }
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
