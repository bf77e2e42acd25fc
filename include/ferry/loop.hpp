// The type-erased loop that every template in these headers hands to the library.
// Compiled programs hold these layouts, so they never change.
#pragma once

#include <cstddef>

#include "ferry/options.hpp"

/// True while the calling thread runs an item. In a kernel it is a constant.
extern "C" bool ferry_inside_item() noexcept;

namespace ferry::detail {

/// An array with one element for each item. Its range is known, so it needs no checks on a GPU.
struct Column {
  enum Access {
    shared,  // a single element, which all items read
    read,
    write,  // an item finds its element zeroed
    update,
    address,  // not copied: item i is given `data + i * element_size`, as an ordinary pointer
  };

  void* data;
  std::size_t element_size;
  std::size_t alignment;
  Access access;

  bool varies() const { return access != shared && access != address; }
  bool is_written() const { return access == write || access == update; }
};

/// Runs one item. `elements[k]` points to the item's element of column k, which is a copy but for `address`.
using Body = void (*)(std::size_t index, void* context, void* const* elements);

struct Loop {
  std::size_t count;
  Body body;
  void* context;
  const Column* columns = nullptr;
  std::size_t column_count = 0;
};

void launch(const Loop& loop, Device device, unsigned threads, bool verbose);

inline void launch(const Loop& loop, const Options& options) {
  launch(loop, options.device, options.threads, options.verbose);
}

}  // namespace ferry::detail
