// A loop's columns on the device, for one part of its items.
#pragma once

#include "ferry/loop.hpp"
#include "runtime/gpu/mirror/device_memory.hpp"
#include "runtime/memory/host_access.hpp"

namespace ferry::runtime {

std::uint64_t column_bytes_per_item(const detail::Loop& loop);

class DeviceColumns {
 public:
  DeviceColumns(const detail::Loop& loop, abi::Items items, DeviceMemory& memory, Buffer& buffer);

  bool empty() const { return parts_.empty(); }
  /// Whether one short download is all that they need. Its wait then serves the kernel too.
  bool are_small_results() const;
  /// Uploads the inputs or, for a later round, just those that the last may have changed.
  void upload();
  void download();
  Address first_on_device() const { return parts_.front().device; }
  /// Instead of uploading and downloading.
  void add_copies(Batch& batch) const;
  /// Replaces the host's pointers among the kernel's words.
  void point_at_device(std::span<std::uint64_t> words) const;

 private:
  struct Part {
    detail::Column column;
    char* host;
    std::uint64_t size;
    std::uint64_t skipped;  // the bytes of the items before `first`
    Address device;
  };

  DeviceMemory& memory_;
  std::size_t first_;
  std::vector<Part> parts_;
  HostAccess on_host_;
  bool uploaded_ = false;
};

}  // namespace ferry::runtime
