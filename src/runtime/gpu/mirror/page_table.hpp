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
  /// It may be changed only if it has been set.
  abi::Page& page(Address address);
  bool has_dirty(Interval pages);

  /// Sends what differs from the device's table. The kernel's marks matter only in `markable`.
  void upload(abi::LaunchBlock& block, const Intervals& markable);
  /// Reads back those marks.
  void download();

 private:
  struct Leaf {
    std::uint32_t number;
    std::vector<abi::Page> pages = std::vector<abi::Page>(abi::leaf_pages);
    std::vector<abi::Page> sent = std::vector<abi::Page>(abi::leaf_pages);
    bool listed = false;
  };

  Leaf& leaf_of(Address address);
  /// Calls visit(leaf, first, count) on the entries of each interval, a leaf at a time.
  void for_each_run(const Intervals& intervals, const auto& visit);
  Address device_address(const Leaf& leaf, std::uint64_t page) const;
  void grow_if_needed();

  DeviceMemory& memory_;
  Buffer directory_;
  Buffer leaves_;
  std::map<std::uint64_t, Leaf> by_entry_;
  // So that the work follows the pages in use, and not the gaps between them.
  Intervals used_;
  Intervals on_device_;  // what may be other than absent there
  Intervals markable_;
};

}  // namespace ferry::runtime
