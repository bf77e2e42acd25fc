// NumPy's .npz: a zip archive of .npy files, stored or compressed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "cli/table/input_file.hpp"

namespace ferry::cli {

class NpzArchive {
 public:
  explicit NpzArchive(std::string path);

  const std::string& path() const { return path_; }
  /// Without their ending.
  const std::vector<std::string>& names() const { return names_; }
  /// Any number may be open at once. Reading the last byte checks the array's checksum.
  InputFile open(std::size_t array) const;

 private:
  struct Entry {
    std::uint64_t offset;  // in the archive's directory
    std::uint64_t size;
  };

  std::string path_;
  std::vector<std::string> names_;
  std::vector<Entry> entries_;
};

}  // namespace ferry::cli
