// The little that a real GPU and the emulated one do differently. Addresses here are the device's.
#pragma once

#include <memory>
#include <span>

#include "abi/compiler.hpp"
#include "abi/device.hpp"

namespace ferry::runtime {

using abi::Address;
using abi::Interval;

class Backend {
 public:
  class Code {
   public:
    virtual ~Code() = default;
    /// Runs that many threads and waits. `parameters` are an abi::Items and the argument words. Returns the
    /// seconds that the kernel took.
    virtual double run(const abi::LaunchBlock& block, std::span<const std::uint64_t> parameters,
                       std::uint64_t threads) = 0;
    /// Makes room for recursion that deep. False if the device cannot.
    virtual bool reserve_stack(std::uint64_t bytes) = 0;
  };

  /// While it lasts, the calling thread may use the device.
  class Use {
   public:
    explicit Use(Backend& backend) : backend_(backend) { backend.enter(); }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() { backend_.leave(); }

   private:
    Backend& backend_;
  };

  virtual ~Backend() = default;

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
  virtual void zero(Address address, std::uint64_t size) = 0;

  virtual std::unique_ptr<Code> load(const abi::Kernel& kernel, std::span<const Address> places) = 0;

 private:
  virtual void enter() = 0;
  virtual void leave() noexcept = 0;
};

std::unique_ptr<Backend> open_cuda_backend(int index);
std::unique_ptr<Backend> open_emulated_backend();

}  // namespace ferry::runtime
