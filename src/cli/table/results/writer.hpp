// Writes batches of results as CSV, beside their inputs, or as a .npy array, alone.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "cli/table/rows.hpp"

namespace ferry::cli {

class Writer {
 public:
  Writer() = default;
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  virtual ~Writer() = default;

  virtual void write(const Rows& inputs, const Rows& results, std::size_t count) = 0;
  /// Until this returns, an output file does not exist, or has its old contents.
  virtual void finish() = 0;
};

/// The path's ending gives the format. An empty path is CSV on standard output.
std::unique_ptr<Writer> open_writer(const std::string& path, const std::vector<Slot>& inputs,
                                    const std::vector<Slot>& results);

}  // namespace ferry::cli
