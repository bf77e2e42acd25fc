// The host's pages that one launch has put on the device, with a twin of what each held then if the
// loop may write it.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "base/process/mappings.hpp"
#include "runtime/gpu/mirror/changes.hpp"
#include "runtime/gpu/mirror/launch_blocks.hpp"

namespace ferry::runtime {

/// A word that the device gets in place of the host's.
struct Patch {
  Address address;
  std::uint64_t size;
  std::uint64_t value;
};

class Snapshot {
 public:
  /// Where the kernel may write.
  struct Writes {
    bool anywhere = false;
    std::vector<Interval> ranges;   // merged
    std::vector<Interval> outputs;  // it overwrites these without reading them

    bool operator==(const Writes&) const = default;
  };

  /// Of blocks it fetches only those that are borrowed. The patches are sorted.
  Snapshot(DeviceMemory& memory, LaunchBlocks& blocks, Writes writes, std::vector<Patch> patches);
  const Writes& writes() const { return writes_; }

  /// Fetches whichever of these pages are readable and not there yet.
  void fetch(std::vector<Interval> wanted);
  /// Fetches what the pages at these addresses point to, and what those point to, up to about `budget` bytes.
  /// It borrows blocks of up to `longest_block` for that.
  void follow_pointers(std::vector<Address> from, std::uint64_t budget, std::uint64_t longest_block);
  /// Tries one page again, with a new list of mappings. False if the host cannot read it.
  bool fetch_again(Address address);

  Address end_of_mapped(Interval interval) const { return mappings_->end_of_fit(interval); }
  bool could_hold(Interval interval) const;
  bool holds(Interval interval, bool for_writing = false) const;
  bool holds_with_outputs(Interval interval) const;
  /// The whole pages of an output are not fetched, and are absent for checked accesses.
  bool is_output(Address address) const;
  /// Why the memory at the address cannot be mirrored, if it is mapped at all.
  const char* why_unfit(Address address) const;
  std::vector<Interval> intervals() const;
  std::uint64_t bytes() const { return bytes_; }

  /// Marks each page as read-only, clean or, if `written` touches it, dirty.
  void describe(PageTable& table, const std::vector<Interval>& written) const;
  /// Undoes what a round wrote.
  void restore(PageTable& table);
  Changes download_changes(PageTable& table);
  void download_outputs();

 private:
  struct Run {
    Address end;
    std::unique_ptr<std::byte[]> twin;  // null if the loop may not write there
  };

  void fetch_run(Interval interval, bool with_twin);
  void fetch_absent(Interval interval, bool with_twin);
  void fetch_pages(Interval interval, bool with_twin);
  /// Calls visit(interval, twin, atomic) on each stretch of dirty pages.
  void for_each_dirty(PageTable& table, const auto& visit) const;

  DeviceMemory& memory_;
  LaunchBlocks& blocks_;
  Writes writes_;
  std::vector<Patch> patches_;
  std::vector<Interval> output_pages_;
  LazyMappings mappings_;
  std::map<Address, Run> runs_;
  std::uint64_t bytes_ = 0;
};

}  // namespace ferry::runtime
