// A device's memory: the mirror of the host's pages at `address XOR mask`, and plain buffers.
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "base/needs_cpu.hpp"
#include "runtime/gpu/backend/backend.hpp"
#include "runtime/memory/residency.hpp"

namespace ferry::runtime {

class DeviceMemory final : public Store {
 public:
  /// Whoever uses more of this than a Store offers holds `turn`.
  DeviceMemory(Backend& backend, std::recursive_mutex& turn);

  Backend& backend() const { return backend_; }
  /// On first use it chooses one under which the host's stack, heap and libraries all land on free addresses.
  Address mask();
  std::uint64_t launch() const { return launch_; }
  std::uint64_t capacity() const { return capacity_; }

  /// False where the device's addresses for it are taken, as for the emulated device's own memory.
  bool can_mirror(Address host) { return backend_.can_map(host ^ mask()); }
  /// Puts memory behind the mirror of these host addresses, until the launch ends. False if there is too
  /// little.
  bool try_mirror(Interval host);
  void mirror(Interval host);
  Address allocate(std::uint64_t size);
  /// Counts what the mirror holds from earlier launches as free.
  std::uint64_t available();
  /// Keeps a little of the mirror for the next launch, and gives the rest back to the application.
  void end_launch();
  /// Sends home a block that no launch has used for long. False if there is none.
  bool evict_idle_block();

  void keep(Interval span) override;
  void forget(Interval span) noexcept override;
  bool keeps(Interval span) const;
  void upload(Interval pages) override { upload_mirrored(pages, pointer_to(pages.begin)); }
  void download(void* to, Interval pages) override;
  void fill(Interval bytes, unsigned char value) override;
  Extremes scan(const Integers& integers) override;
  void wait() override;

  void upload(Address device, const void* from, std::uint64_t size);
  void download(void* to, Address device, std::uint64_t size);
  void upload_mirrored(Interval host, const void* from);
  void download_mirrored(void* to, Interval host);
  /// Mirrors and uploads the host's memory, as far as it can be read. Returns where that ends.
  Address fetch(Interval host);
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
  /// Frees memory, first what is only a copy and then blocks, until `attempt` succeeds.
  bool try_with_eviction(const auto& attempt);
  bool is_kept(Address begin, const Chunk& chunk) const;
  /// Unmaps chunks that the current launch has not used, until at most `keep` bytes are mapped and not
  /// kept.
  void evict(std::uint64_t keep);

  Backend& backend_;
  std::recursive_mutex& turn_;
  const std::uint64_t capacity_ = backend_.free_memory();
  Address mask_ = 0;
  std::map<Address, Chunk> chunks_;  // by host address
  mutable std::mutex kept_mutex_;
  std::map<Address, Address> kept_;  // spans, from the end to the beginning
  std::uint64_t mapped_ = 0;
  std::uint64_t launch_;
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

class OutOfDeviceMemory : public NeedsCpu {
 public:
  using NeedsCpu::NeedsCpu;
};

[[noreturn]] void throw_out_of_device_memory(std::uint64_t wanted);

}  // namespace ferry::runtime
