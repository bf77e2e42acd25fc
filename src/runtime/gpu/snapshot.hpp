// The host's pages that one launch has put on the device, each with a twin of what it held then.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "runtime/gpu/changes.hpp"
#include "runtime/gpu/mappings.hpp"
#include "runtime/gpu/page_table.hpp"

namespace ferry::runtime {

class Snapshot {
 public:
  explicit Snapshot(DeviceMemory& memory) : memory_(memory) {}

  /// Fetches whichever of these pages are readable and not there yet.
  void fetch(std::vector<Interval> wanted);
  /// Fetches what the pages at these addresses point to, and what those point to, up to about `budget` bytes.
  void follow_pointers(std::vector<Address> from, std::uint64_t budget);

  bool holds(Interval interval, bool for_writing = false) const;
  /// Why the memory at the address cannot be mirrored, if it is mapped at all.
  const char* why_unfit(Address address) const;
  std::vector<Interval> intervals() const;
  std::uint64_t bytes() const { return bytes_; }

  /// Marks each page as clean or read-only.
  void describe(PageTable& table) const;
  /// Undoes what a round wrote.
  void restore(PageTable& table);
  Changes download_changes(PageTable& table);

 private:
  struct Run {
    Address end;
    bool writable;
    std::unique_ptr<std::byte[]> twin;
  };

  void fetch_run(Interval interval, bool writable);
  /// Calls visit(interval, twin, atomic) on each stretch of dirty pages.
  void for_each_dirty(PageTable& table, const auto& visit) const;

  DeviceMemory& memory_;
  Mappings mappings_;
  std::map<Address, Run> runs_;
  std::uint64_t bytes_ = 0;
};

}  // namespace ferry::runtime
