#include "runtime/memory/extremes.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <mutex>

#include "base/process/host_memory.hpp"
#include "base/threads/sharing.hpp"
#include "runtime/memory/host_access.hpp"
#include "runtime/memory/residency.hpp"

namespace ferry::runtime {
namespace {

constexpr std::uint64_t piece_bytes = 256 << 10;

template <class T>
Extremes scan_as(const Integers& integers) {
  T least = std::numeric_limits<T>::max();
  T greatest = std::numeric_limits<T>::min();
  const auto scan_by = [&](auto period) {
    for (std::uint64_t k = 0, count = integers.count(); k < count; ++k) {
      T value;
      std::memcpy(&value, pointer_to(integers.bytes.begin + k * period), sizeof value);
      least = std::min(least, value);
      greatest = std::max(greatest, value);
    }
  };
  // With a constant period the loop is vectorised.
  integers.period == sizeof(T) ? scan_by(std::integral_constant<std::size_t, sizeof(T)>())
                               : scan_by(integers.period);
  return integers.count() == 0 ? Extremes() : Extremes{least, greatest};
}

std::optional<Extremes> scan_copy(Integers integers) {
  const std::uint64_t size = size_of(integers.bytes);
  const auto copy = std::make_unique_for_overwrite<std::byte[]>(size);
  if (read_host(integers.bytes.begin, copy.get(), size) != size) return std::nullopt;
  integers.bytes = bytes_at(address_of(copy.get()), size);
  return scan(integers);
}

}  // namespace

Integers Integers::on(Interval pages) const {
  const Interval both = intersection(bytes, pages);
  if (is_empty(both)) return {{}, period, size, is_signed};
  const Address first = bytes.begin + (both.begin - bytes.begin + period - 1) / period * period;
  const Address last = bytes.begin + (both.end - size - bytes.begin) / period * period;
  return {{first, first <= last ? last + size : first}, period, size, is_signed};
}

Extremes scan(const Integers& integers) {
  switch (integers.size) {
    case 1: return integers.is_signed ? scan_as<std::int8_t>(integers) : scan_as<std::uint8_t>(integers);
    case 2: return integers.is_signed ? scan_as<std::int16_t>(integers) : scan_as<std::uint16_t>(integers);
    case 4: return integers.is_signed ? scan_as<std::int32_t>(integers) : scan_as<std::uint32_t>(integers);
    default: return scan_as<std::int64_t>(integers);
  }
}

std::optional<Extremes> scan_host(const Integers& integers) {
  if (size_of(integers.bytes) <= piece_bytes) return scan_copy(integers);
  const Interval pages = pages_around(integers.bytes);
  std::mutex mutex;
  Extremes all;
  std::atomic<bool> is_readable = true;
  parallel_for((size_of(pages) - 1) / piece_bytes + 1, [&](std::size_t k) {
    if (!is_readable) return;
    const std::optional<Extremes> found =
        scan_copy(integers.on(bytes_at(pages.begin + k * piece_bytes, piece_bytes)));
    const std::scoped_lock lock(mutex);
    found ? all.add(*found) : void(is_readable = false);
  });
  return is_readable ? std::optional(all) : std::nullopt;
}

std::optional<Extremes> find_extremes(const Integers& integers) {
  if (Block* block = block_at(integers.bytes.begin); block != nullptr && block->is_resident) {
    Residency& residency = Residency::of(*block);
    const std::scoped_lock lock(residency.mutex);
    return block->is_resident && contains(block->pages, integers.bytes) ? residency.extremes(integers)
                                                                        : scan_host(integers);
  }
  HostAccess access;
  access.add(integers.bytes, false);
  return scan_host(integers);
}

}  // namespace ferry::runtime
