#include "cli/table/rows.hpp"

#include <algorithm>
#include <cstring>
#include <new>

namespace ferry::cli {

Rows::Rows(std::span<const ArrayShape> shapes, std::size_t capacity) {
  constexpr std::size_t cache_line = 64;
  for (const ArrayShape& shape : shapes) {
    const std::size_t alignment = std::max(shape.alignment, cache_line);
    const std::size_t bytes = shape.element_size * (shape.shared ? 1 : capacity);
    std::size_t space = bytes + alignment;
    std::unique_ptr<void, Free> block(std::calloc(space, 1));
    if (!block) throw std::bad_alloc();
    void* data = block.get();
    std::align(alignment, bytes, data, space);
    arrays_.push_back(
        {std::move(block), static_cast<std::byte*>(data), shape.shared ? 0 : shape.element_size});
  }
}

void Rows::copy_row(std::size_t row, const Rows& source, std::size_t source_row) {
  for (std::size_t array = 0; array < arrays_.size(); ++array) {
    std::memcpy(element(array, row), source.element(array, source_row), arrays_[array].stride);
  }
}

}  // namespace ferry::cli
