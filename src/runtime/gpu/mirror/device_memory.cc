#include "runtime/gpu/mirror/device_memory.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "runtime/memory/admission.hpp"

namespace ferry::runtime {
namespace {

constexpr std::uint64_t kept_between_launches = std::uint64_t{4} << 30;
constexpr std::uint64_t largest_chunk = 256 << 20;  // so that eviction can be partial
constexpr std::uint64_t idle_launches = 256;

Address choose_mask(Backend& backend) {
  static std::mutex mutex;
  static auto& taken = *new std::set<Address>;
  const std::scoped_lock lock(mutex);
  const std::array in_use{reinterpret_cast<Address>(&backend), reinterpret_cast<Address>(sbrk(0)),
                          reinterpret_cast<Address>(__builtin_frame_address(0)),
                          reinterpret_cast<Address>(&mutex)};
  // Each device's mask differs from the others' in bits that set their mirrors terabytes apart.
  for (Address high_bits = 8; high_bits < 8 + 16; ++high_bits) {
    const Address mask = high_bits % 16 << abi::lowest_mask_bit;
    if (mask != 0 && !taken.contains(mask) &&
        std::ranges::all_of(in_use, [&](Address address) { return backend.can_map(address ^ mask); })) {
      return *taken.insert(mask).first;
    }
  }
  throw NeedsCpu(Cause::environment,
                 fmt::format("this loop follows pointers into the host's memory, and the GPU has no "
                             "addresses for a mirror of that: {}; run on the cpu device",
                             backend.why_no_addresses()));
}

/// Calls `visit` on each part of the interval that lies within one aligned block of that size.
void in_blocks(Interval interval, std::uint64_t block, const auto& visit) {
  for (Address at = interval.begin; at < interval.end;) {
    const Address end = std::min(interval.end, (at & -block) + block);
    visit(Interval{at, end});
    at = end;
  }
}

}  // namespace

void throw_out_of_device_memory(std::uint64_t wanted) {
  throw OutOfDeviceMemory(Cause::environment,
                          fmt::format("the GPU has no memory for {} MB more; give the loop less data at a "
                                      "time, or run on the cpu device",
                                      (wanted >> 20) + 1));
}

DeviceMemory::DeviceMemory(Backend& backend, std::recursive_mutex& turn)
    : backend_(backend), turn_(turn), launch_(next_launch_number()) {}

Address DeviceMemory::mask() {
  if (mask_ == 0) mask_ = choose_mask(backend_);
  return mask_;
}

bool DeviceMemory::try_with_eviction(const auto& attempt) {
  if (attempt()) return true;
  do {
    evict(0);
    if (attempt()) return true;
  } while (evict_oldest(*this, launch_));
  return false;
}

bool DeviceMemory::evict_idle_block() {
  return evict_oldest(*this, launch_ - std::min(launch_ - 1, idle_launches));
}

bool DeviceMemory::map_chunk(Interval host) {
  const Interval device = bytes_at(host.begin ^ mask(), size_of(host));
  if (!backend_.can_map(device.begin)) {
    throw NeedsCpu(Cause::environment,
                   fmt::format("the GPU cannot mirror the memory at {:#x}, because the addresses "
                               "for it are in use; run on the cpu device",
                               host.begin));
  }
  if (!try_with_eviction([&] { return backend_.map(device); })) return false;
  chunks_[host.begin] = {host.end, launch_};
  mapped_ += host.end - host.begin;
  return true;
}

bool DeviceMemory::try_mirror(Interval host) {
  const std::uint64_t granule = backend_.granule();
  const Address end = (host.end + granule - 1) & -granule;
  for (Address at = host.begin & -granule; at < end;) {
    const auto next = chunks_.upper_bound(at);
    if (next != chunks_.begin() && std::prev(next)->second.end > at) {
      std::prev(next)->second.launch = launch_;
      at = std::prev(next)->second.end;
      continue;
    }
    const Address stop =
        std::min({end, next != chunks_.end() ? next->first : end, (at & -largest_chunk) + largest_chunk});
    if (!map_chunk({at, stop})) return false;
    at = stop;
  }
  return true;
}

void DeviceMemory::mirror(Interval host) {
  if (!try_mirror(host)) throw_out_of_device_memory(host.end - host.begin);
}

Address DeviceMemory::allocate(std::uint64_t size) {
  Address block = 0;
  if (!try_with_eviction([&] { return (block = backend_.allocate(size)) != 0; }))
    throw_out_of_device_memory(size);
  return block;
}

std::uint64_t DeviceMemory::available() {
  std::uint64_t bytes = backend_.free_memory();
  for (const auto& [begin, chunk] : chunks_) {
    if (chunk.launch != launch_ && !is_kept(begin, chunk)) bytes += chunk.end - begin;
  }
  return bytes;
}

bool DeviceMemory::is_kept(Address begin, const Chunk& chunk) const {
  const std::scoped_lock lock(kept_mutex_);
  const auto next = kept_.upper_bound(begin);
  return next != kept_.end() && next->second < chunk.end;
}

void DeviceMemory::keep(Interval span) {
  const std::scoped_lock lock(kept_mutex_);
  kept_[span.end] = span.begin;
}

bool DeviceMemory::keeps(Interval span) const {
  const std::scoped_lock lock(kept_mutex_);
  return kept_.contains(span.end);
}

void DeviceMemory::forget(Interval span) noexcept {
  {
    const std::scoped_lock lock(kept_mutex_);
    kept_.erase(span.end);
  }
  // A launch that has the turn may be waiting for this block, and gives memory back when it ends.
  const std::unique_lock turn(turn_, std::try_to_lock);
  try {
    if (!turn || mapped_ <= kept_between_launches) return;
    const auto use = backend_.enter();
    evict(kept_between_launches);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): at exit the driver may have gone first
  }
}

void DeviceMemory::evict(std::uint64_t keep) {
  if (mapped_ <= keep) return;
  for (const auto& [begin, chunk] : chunks_) keep += is_kept(begin, chunk) ? chunk.end - begin : 0;
  for (auto chunk = chunks_.begin(); chunk != chunks_.end() && mapped_ > keep;) {
    if (chunk->second.launch == launch_ || is_kept(chunk->first, chunk->second)) {
      ++chunk;
      continue;
    }
    const std::uint64_t size = chunk->second.end - chunk->first;
    backend_.unmap({chunk->first ^ mask_, (chunk->first ^ mask_) + size});
    mapped_ -= size;
    chunk = chunks_.erase(chunk);
  }
}

void DeviceMemory::end_launch() {
  evict(kept_between_launches);
  launch_ = next_launch_number();
  evict(kept_between_launches);
}

void DeviceMemory::upload(Address device, const void* from, std::uint64_t size) {
  if (size != 0) backend_.upload(device, from, size);
  bytes_up += size;
}

void DeviceMemory::download(void* to, Address device, std::uint64_t size) {
  if (size != 0) backend_.download(to, device, size);
  bytes_down += size;
}

void DeviceMemory::upload_mirrored(Interval host, const void* from) {
  in_blocks(host, Backend::window, [&](Interval part) {
    upload(part.begin ^ mask_, static_cast<const char*>(from) + (part.begin - host.begin),
           part.end - part.begin);
  });
}

void DeviceMemory::download_mirrored(void* to, Interval host) {
  in_blocks(host, Backend::window, [&](Interval part) {
    download(static_cast<char*>(to) + (part.begin - host.begin), part.begin ^ mask_, part.end - part.begin);
  });
}

Address DeviceMemory::fetch(Interval host) {
  mirror(host);
  Address end = host.begin;
  in_blocks(host, Backend::window, [&](Interval part) {
    if (end == part.begin)
      end += backend_.upload_readable(part.begin ^ mask_, part.begin, part.end - part.begin);
  });
  bytes_up += end - host.begin;
  return end;
}

void DeviceMemory::download(void* to, Interval pages) {
  const auto use = backend_.enter();
  in_blocks(pages, Backend::window, [&](Interval part) {
    backend_.download(static_cast<char*>(to) + (part.begin - pages.begin), part.begin ^ mask_, size_of(part));
  });
}

void DeviceMemory::fill(Interval bytes, unsigned char value) {
  const auto use = backend_.enter();
  in_blocks(bytes, Backend::window,
            [&](Interval part) { backend_.fill(part.begin ^ mask_, size_of(part), value); });
}

Extremes DeviceMemory::scan(const Integers& integers) {
  const auto use = backend_.enter();
  Extremes all;
  in_blocks(integers.bytes, Backend::window, [&](Interval pages) {
    Integers part = integers.on(pages);
    part.bytes = bytes_at(part.bytes.begin ^ mask_, size_of(part.bytes));
    if (part.count() != 0) all.add(backend_.scan(part));
  });
  return all;
}

void DeviceMemory::wait() {
  const auto use = backend_.enter();
  backend_.wait();
}

void DeviceMemory::copy_from_mirror(Address device, Interval host) {
  in_blocks(host, Backend::window, [&](Interval part) {
    backend_.copy(device + (part.begin - host.begin), part.begin ^ mask_, part.end - part.begin);
  });
}

void DeviceMemory::copy_to_mirror(Interval host, Address device) {
  in_blocks(host, Backend::window, [&](Interval part) {
    backend_.copy(part.begin ^ mask_, device + (part.begin - host.begin), part.end - part.begin);
  });
}

void DeviceMemory::count_copies(std::span<const Batch> batches) {
  for (const Batch& batch : batches) {
    for (const Copy& copy : batch.up) bytes_up += copy.size;
    for (const Copy& copy : batch.down) bytes_down += copy.size;
  }
}

Address Buffer::reserve(std::uint64_t size) {
  if (size > size_) {
    release();
    address_ = memory_.allocate(size);
    size_ = size;
  }
  return address_;
}

Address Buffer::zeroed(std::uint64_t size) {
  memory_.backend().zero(reserve(size), size);
  return address_;
}

void Buffer::release() {
  if (address_ != 0) memory_.backend().release(address_);
  address_ = size_ = 0;
}

}  // namespace ferry::runtime
