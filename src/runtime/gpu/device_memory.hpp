// A device's memory: the mirror of the host's pages at `address XOR mask`, and plain buffers.
#pragma once

#include <map>
#include <vector>

#include "runtime/gpu/backend.hpp"

namespace ferry::runtime {

class DeviceMemory {
 public:
  /// Chooses a mask under which the host's stack, heap and libraries all land on free addresses.
  explicit DeviceMemory(Backend& backend);

  Backend& backend() const { return backend_; }
  Address mask() const { return mask_; }

  /// False where the device's addresses for it are taken, as for the emulated device's own memory.
  bool can_mirror(Address host) const { return backend_.can_map(host ^ mask_); }
  /// Puts memory behind the mirror of these host addresses, until the launch ends. False if there is too
  /// little.
  bool try_mirror(Interval host);
  void mirror(Interval host);
  Address allocate(std::uint64_t size);
  /// Counts what the mirror holds from earlier launches as free.
  std::uint64_t available();
  /// Keeps a little of the mirror for the next launch, and gives the rest back to the application.
  void end_launch();
  /// Between these two, whatever is mirrored there stays.
  void pin(Interval host) { pinned_[host.end] = host.begin; }
  void unpin(Interval host);

  void upload(Address device, const void* from, std::uint64_t size);
  void download(void* to, Address device, std::uint64_t size);
  void upload_mirrored(Interval host, const void* from);
  void download_mirrored(void* to, Interval host);
  /// Mirrors and uploads the host's memory, as far as it can be read. Returns where that ends.
  Address fetch(Interval host);
  /// To the host's own addresses. It may run beside another thread's launch.
  void download_pinned(Interval host) const;
  void zero_mirrored(Interval host);
  void copy_from_mirror(Address device, Interval host);
  void copy_to_mirror(Interval host, Address device);

  void count_copies(std::span<const Batch> batches);

  std::uint64_t bytes_up = 0;
  std::uint64_t bytes_down = 0;

 private:
  struct Chunk {
    Address end;
    std::uint64_t launch;  // the last to use it
  };

  bool map_chunk(Interval host);
  bool is_pinned(Address begin, const Chunk& chunk) const;
  /// Unmaps chunks that the current launch has not used, until at most `keep` bytes are mapped and not
  /// pinned.
  void evict(std::uint64_t keep);

  Backend& backend_;
  Address mask_ = 0;
  std::map<Address, Chunk> chunks_;    // by host address
  std::map<Address, Address> pinned_;  // from its end to its beginning
  std::uint64_t mapped_ = 0;
  std::uint64_t launch_ = 0;
};

/// Device memory that is kept from launch to launch, and grows.
class Buffer {
 public:
  explicit Buffer(DeviceMemory& memory) : memory_(memory) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  /// The contents are lost if it grows.
  Address reserve(std::uint64_t size);
  Address zeroed(std::uint64_t size);
  template <class T>
  Address holding(const std::vector<T>& values) {
    memory_.upload(reserve(values.size() * sizeof(T)), values.data(), values.size() * sizeof(T));
    return address_;
  }
  void release();

  Address address() const { return address_; }
  std::uint64_t size() const { return size_; }

 private:
  DeviceMemory& memory_;
  Address address_ = 0;
  std::uint64_t size_ = 0;
};

[[noreturn]] void throw_out_of_device_memory(std::uint64_t wanted);

}  // namespace ferry::runtime
