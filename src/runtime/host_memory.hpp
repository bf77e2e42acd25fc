// Reading this process's memory where it may not be mapped, or may lie past the end of a file.
#pragma once

#include <array>
#include <map>
#include <memory>

#include "abi/device.hpp"

namespace ferry::runtime {

using abi::Address;
using abi::Interval;

/// Returns how many bytes could be read, from the start.
std::size_t read_host(Address address, void* to, std::size_t size);

/// For many small reads at one moment: each page costs at most one system call. It does not read a
/// ferry::Array, whose latest contents may be elsewhere.
class PageReader {
 public:
  bool read(Address address, void* to, std::size_t size);

 private:
  using Page = std::array<std::byte, abi::page_size>;
  std::map<Address, std::unique_ptr<Page>> pages_;  // null if unreadable
};

}  // namespace ferry::runtime
