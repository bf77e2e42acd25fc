#include "runtime/kernels/native.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "base/threads/entry.hpp"
#include "ferry/error.hpp"

namespace ferry::runtime {
namespace {

using detail::Column;

thread_local bool inside_items = false;

char* element_of(const Column& column, std::size_t item) {
  return static_cast<char*>(column.data) + (column.access == Column::shared ? 0 : item * column.element_size);
}

}  // namespace

InsideItems::InsideItems() : outer_(std::exchange(inside_items, true)) {}
InsideItems::~InsideItems() { inside_items = outer_; }

void run_natively(const detail::Loop& loop, std::size_t begin, std::size_t end) {
  const OutsideRuntime outside;
  const InsideItems inside;
  std::vector<std::unique_ptr<char[]>> storage;
  std::vector<void*> copies;
  for (std::size_t k = 0; k < loop.column_count; ++k) {
    const Column& column = loop.columns[k];
    if (column.access == Column::address) {
      copies.push_back(nullptr);
      continue;
    }
    std::size_t space = column.element_size + column.alignment;
    void* start = storage.emplace_back(new char[space]).get();
    copies.push_back(std::align(column.alignment, column.element_size, start, space));
  }
  for (std::size_t item = begin; item < end; ++item) {
    for (std::size_t k = 0; k < loop.column_count; ++k) {
      const Column& column = loop.columns[k];
      if (column.access == Column::write) {
        std::memset(copies[k], 0, column.element_size);
      } else if (column.access == Column::address) {
        copies[k] = element_of(column, item);
      } else {
        std::memcpy(copies[k], element_of(column, item), column.element_size);
      }
    }
    loop.body(item, loop.context, copies.data());
    for (std::size_t k = 0; k < loop.column_count; ++k) {
      const Column& column = loop.columns[k];
      if (column.is_written()) {
        std::memcpy(element_of(column, item), copies[k], column.element_size);
      }
    }
  }
}

}  // namespace ferry::runtime

bool ferry_inside_item() noexcept { return ferry::runtime::inside_items; }

/// Generated code calls this. On a GPU the call stops the item, which the host then runs.
extern "C" [[noreturn]] void ferry_raise_item_error(std::size_t item, const char* message) {
  throw ferry::Error(ferry::Cause::code, message, item);
}
