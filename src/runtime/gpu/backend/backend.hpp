// The little that a real GPU and the emulated one do differently. Addresses here are the device's.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "base/intervals.hpp"
#include "ferry/detail/sequence.hpp"
#include "format/device.hpp"
#include "format/windows.hpp"
#include "interface/compiler.hpp"
#include "interface/trace.hpp"
#include "runtime/memory/extremes.hpp"

namespace ferry::runtime {

struct Copy {
  Address host;
  Address device;
  std::uint64_t size;
  bool is_readable = false;  // the caller vouches for the host's bytes

  Interval on_host() const { return {host, host + size}; }
};

/// Some items of a launch, with what must go up before them and come down after.
struct Batch {
  abi::Items items;
  std::vector<Copy> up;
  std::vector<Copy> down;
};

/// Hears of each access that a traced kernel makes. Its items then run in order, on one thread.
class Tracer {
 public:
  virtual void begin_round(Interval stack) = 0;
  virtual void record(abi::Event event, std::uint64_t address, std::uint64_t size, std::uint32_t site) = 0;
  virtual void end_round(const std::vector<abi::Site>& sites) = 0;

 protected:
  ~Tracer() = default;
};

static_assert(detail::tile_lanes == abi::block_threads);

/// A kernel's arguments.
struct Call {
  abi::LaunchBlock block;
  const abi::Windows& windows;
  std::span<std::uint64_t> parameters;  // room for an abi::Items, and then the argument words
  std::uint64_t most_threads;
  Tracer* tracer = nullptr;
  std::size_t tile_bytes = 0;  // if not 0, the threads form tiles

  /// Returns how many threads to start.
  std::uint64_t aim_at(abi::Items items) const {
    parameters[0] = items.first;
    parameters[1] = items.end;
    return std::min(items.end - items.first, most_threads);
  }
};

class Backend {
 public:
  class Code {
   public:
    virtual ~Code() = default;
    /// These two wait, and return the seconds that the kernel took.
    virtual double run(const Call& call, abi::Items items) = 0;
    virtual double run(const Call& call, std::span<const Batch> batches) = 0;
    /// This need not wait. Whatever the device is given later comes after it.
    virtual void enqueue(const Call& call, abi::Items items) = 0;
    /// Waits for all that the device has been given. Returns the seconds of a recent run of the same size.
    virtual double finish() = 0;
    /// Makes room for recursion that deep. False if the device cannot.
    virtual bool reserve_stack(std::uint64_t bytes) = 0;
  };

  virtual ~Backend() = default;

  /// While the result lasts, the calling thread may use the device.
  [[nodiscard]] virtual std::shared_ptr<void> enter() { return nullptr; }

  /// What the device is given from now on comes after the work in the application's default stream.
  virtual void follow_application() {}
  /// Waits for all that the device has been given.
  virtual void wait() {}

  /// Changes when the application has reset the device. Loaded code and allocated buffers are then gone.
  virtual std::uint64_t generation() const { return 0; }
  /// Whether the system ends a kernel that runs for some seconds.
  virtual bool has_watchdog() const = 0;
  /// Undoes a `reserve_stack` that has taken much memory.
  virtual void give_back_stack() noexcept {}
  /// Why `can_map` may be false everywhere, and what to do about it.
  virtual const char* why_no_addresses() const = 0;

  /// Whether `map` could put memory there. It may reserve the addresses.
  virtual bool can_map(Address address) = 0;
  virtual std::uint64_t granule() const = 0;
  /// The largest aligned block that one mapping may span.
  static constexpr std::uint64_t window = std::uint64_t{64} << 30;
  /// False if the device has no memory left.
  virtual bool map(Interval interval) = 0;
  virtual void unmap(Interval interval) = 0;

  /// 0 if the device has no memory left.
  virtual Address allocate(std::uint64_t size) = 0;
  virtual void release(Address block) = 0;
  virtual std::uint64_t free_memory() = 0;
  /// How many threads keep the device busy.
  virtual std::uint64_t resident_threads() const = 0;

  virtual void upload(Address to, const void* from, std::uint64_t size) = 0;
  /// The same from memory that may be unreadable. Returns how many bytes it copied, from the start.
  virtual std::uint64_t upload_readable(Address to, Address from, std::uint64_t size) = 0;
  virtual void copy(Address to, Address from, std::uint64_t size) = 0;
  virtual void download(void* to, Address from, std::uint64_t size) = 0;
  /// See detail::Card.
  virtual Address mailbox() = 0;
  virtual void fill(Address address, std::uint64_t size, unsigned char value) = 0;
  virtual Extremes scan(const Integers& integers) = 0;
  void zero(Address address, std::uint64_t size) { fill(address, size, 0); }

  virtual std::unique_ptr<Code> load(const abi::Kernel& kernel, std::span<const Address> places) = 0;
};

}  // namespace ferry::runtime
