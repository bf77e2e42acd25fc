#include "runtime/gpu/device/host_item.hpp"

#include "runtime/kernels/on_device.hpp"

namespace ferry::runtime {

HostItem::HostItem(const detail::Loop& loop, std::size_t item, DeviceMemory& memory)
    : loop_(loop), columns_(loop.columns, loop.columns + loop.column_count) {
  for (detail::Column& column : columns_) {
    if (!is_on_device(column)) continue;
    const std::uint64_t offset = column.varies() ? item * column.element_size : 0;
    char* element = elements_.emplace_back(column.element_size).data();
    memory.download(element, (address_of(column.data) ^ on_device_mark) + offset, column.element_size);
    column.data = pointer_to(address_of(element) - offset);
  }
}

}  // namespace ferry::runtime
