// A batch of rows, held as kernels want it: one array for each parameter.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "interface/signature.hpp"

namespace ferry::cli {

/// One scalar of a row: a column of a table.
struct Slot {
  std::string name;     // in full: "o.centre.x"
  std::string heading;  // as short as stays unambiguous: "centre.x"
  std::size_t array;    // which array of the Rows holds it
  abi::Field field;
};

struct ArrayShape {
  std::size_t element_size = 0;
  std::size_t alignment = 1;
  bool shared = false;  // a single element stands for every row
};

class Rows {
 public:
  /// Every element starts as zeros. Memory is touched only as rows are used.
  Rows(std::span<const ArrayShape> shapes, std::size_t capacity);

  std::byte* element(std::size_t array, std::size_t row) {
    return arrays_[array].data + row * arrays_[array].stride;
  }
  const std::byte* element(std::size_t array, std::size_t row) const {
    return arrays_[array].data + row * arrays_[array].stride;
  }

  /// Copies a row from Rows with the same element sizes. Shared arrays are left alone.
  void copy_row(std::size_t row, const Rows& source, std::size_t source_row);

 private:
  struct Free {
    void operator()(void* block) const { std::free(block); }
  };
  struct Array {
    std::unique_ptr<void, Free> block;
    std::byte* data;
    std::size_t stride;
  };

  std::vector<Array> arrays_;
};

}  // namespace ferry::cli
