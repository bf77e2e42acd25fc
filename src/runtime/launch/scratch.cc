// The host's temporaries for sorts, scans and reductions. Some are kept between calls, since touching new
// pages takes longer than a light pass over them does.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <list>
#include <mutex>

#include "base/threads/entry.hpp"
#include "base/threads/per_process.hpp"
#include "ferry/detail/passes.hpp"
#include "ferry/error.hpp"
#include "runtime/memory/protection.hpp"

namespace ferry {
namespace {

using runtime::Interval;
using runtime::size_of;

constexpr std::size_t least_bytes = 64 << 10;
constexpr std::size_t most_kept = 32;
constexpr std::size_t most_bytes_kept = std::size_t{256} << 20;

struct Pool {
  std::mutex mutex;
  std::list<Interval> lent;
  std::list<Interval> kept;  // the latest first
};

/// To one of eight sizes between powers of two, so that a slowly growing range reuses its space.
std::size_t round_size(std::size_t bytes) {
  const std::size_t step = std::max(std::bit_floor(bytes) / 8, least_bytes);
  return std::max(detail::divide_up(bytes, step), std::size_t{1}) * step;
}

[[noreturn]] void refuse(std::size_t count, std::size_t element_size) {
  throw Error(Cause::environment, fmt::format("there is no memory for {:.0f} bytes of temporary values",
                                              static_cast<double>(count) * element_size));
}

void trim(std::list<Interval>& kept) {
  static const std::size_t share = runtime::total_memory() / 16;
  std::size_t room = std::min(most_bytes_kept, share), count = 0;
  kept.remove_if([&](Interval spare) {
    const bool stays = size_of(spare) <= room && ++count <= most_kept;
    stays ? void(room -= size_of(spare)) : runtime::unmap_pages(spare);
    return !stays;
  });
}

}  // namespace

void* detail::take_scratch(std::size_t count, std::size_t element_size) {
  const runtime::InsideRuntime inside;
  if (count > most_items / element_size) refuse(count, element_size);
  const std::size_t bytes = round_size(count * element_size);
  Pool& pool = runtime::per_process<Pool>();
  const std::scoped_lock lock(pool.mutex);
  const auto spare = std::ranges::find_if(
      pool.kept, [&](Interval kept) { return size_of(kept) >= bytes && size_of(kept) / 4 <= bytes; });
  if (spare != pool.kept.end()) {
    pool.lent.splice(pool.lent.begin(), pool.kept, spare);
  } else {
    void* data = bytes <= runtime::total_memory() ? runtime::map_zeros(bytes) : nullptr;
    if (data == nullptr) refuse(count, element_size);
    pool.lent.push_front(runtime::bytes_at(runtime::address_of(data), bytes));
    runtime::prefer_huge_pages(pool.lent.front());
  }
  return runtime::pointer_to(pool.lent.front().begin);
}

void detail::return_scratch(void* data) noexcept {
  const runtime::InsideRuntime inside;
  Pool& pool = runtime::per_process<Pool>();
  const std::scoped_lock lock(pool.mutex);
  const auto spare = std::ranges::find(pool.lent, runtime::address_of(data), &Interval::begin);
  if (spare == pool.lent.end()) return;  // it was taken before a fork
  pool.kept.splice(pool.kept.begin(), pool.lent, spare);
  trim(pool.kept);
}

}  // namespace ferry
