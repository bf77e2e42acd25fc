// The host's copy of the table that tells a kernel which pages are on the device (format/device.hpp).
#pragma once

#include <map>
#include <vector>

#include "runtime/gpu/mirror/device_memory.hpp"

namespace ferry::runtime {

class PageTable {
 public:
  explicit PageTable(DeviceMemory& memory) : memory_(memory), directory_(memory), leaves_(memory) {}

  /// Makes every page absent.
  void clear();
  /// Sets each page that the interval touches.
  void set(Interval interval, abi::PageState state);
  abi::Page& page(Address address);
  bool has_dirty(Interval pages);

  /// `will_mark` says that the kernel may change it.
  void upload(abi::LaunchBlock& block, bool will_mark);
  /// Reads back the marks that the kernel made.
  void download();

 private:
  /// A range of pages in a leaf.
  struct Span {
    std::uint64_t begin = abi::leaf_pages;
    std::uint64_t end = 0;

    bool operator==(const Span&) const = default;
    std::uint64_t bytes() const { return begin < end ? (end - begin) * sizeof(abi::Page) : 0; }
  };

  struct Leaf {
    std::uint32_t number;
    std::vector<abi::Page> pages = std::vector<abi::Page>(abi::leaf_pages);
    Span used;
    Span on_device;               // what may be other than absent there
    std::vector<abi::Page> sent;  // what is there, or empty if that is not known
    bool listed = false;
  };

  Leaf& leaf_of(Address address);
  Address device_address(const Leaf& leaf, std::uint64_t page) const;

  DeviceMemory& memory_;
  Buffer directory_;
  Buffer leaves_;
  std::map<std::uint64_t, Leaf> by_entry_;
};

}  // namespace ferry::runtime
