#pragma once

#include <array>
#include <map>
#include <memory>

#include "base/intervals.hpp"

namespace ferry::runtime {

/// For many small reads at one moment, of memory that may not be mapped: each page costs at most one system
/// call.
class PageReader {
 public:
  bool read(Address address, void* to, std::size_t size);

 private:
  using Page = std::array<std::byte, abi::page_size>;
  std::map<Address, std::unique_ptr<Page>> pages_;  // null if unreadable
};

/// As read_host, but it fetches what is on a device. It does not read a ferry::Array, whose loops should not
/// wait.
std::size_t read_current(Address address, void* to, std::size_t size);

}  // namespace ferry::runtime
