#include "runtime/gpu/transaction/batches.hpp"

#include <algorithm>

#include "base/intervals.hpp"
#include "base/process/mappings.hpp"

namespace ferry::runtime {
namespace {

// More batches overlap better, but each has a start and an end in which the GPU is partly idle.
constexpr std::uint64_t batch_count = 4;
constexpr std::uint64_t least_items_per_thread = 8;
constexpr std::uint64_t least_bytes = 64 << 20;

std::uint64_t bytes_of(const Batch& batch) {
  std::uint64_t bytes = 0;
  for (const auto* copies : {&batch.up, &batch.down}) {
    for (const Copy& copy : *copies) bytes += copy.size;
  }
  return bytes;
}

/// An upload must not replace results, or read what a download is changing. Nor may two downloads meet.
bool are_independent(const std::vector<Batch>& batches) {
  std::vector<Interval> written;
  for (const Batch& batch : batches) {
    const auto meets_written = [&](const Copy& copy) {
      return std::ranges::any_of(written, [&](Interval earlier) { return overlap(earlier, copy.on_host()); });
    };
    if (std::ranges::any_of(batch.up, meets_written) || std::ranges::any_of(batch.down, meets_written))
      return false;
    for (const Copy& copy : batch.down) written.push_back(copy.on_host());
  }
  return true;
}

bool try_to_mirror(const ExactCopies& whole, DeviceMemory& memory) {
  if (whole.read.empty() && whole.overwritten.empty()) return true;
  const Mappings mappings;
  const auto mirror = [&](Interval part) { return memory.can_mirror(part.begin) && memory.try_mirror(part); };
  return std::ranges::all_of(whole.read,
                             [&](Interval part) { return mappings.is_readable(part) && mirror(part); }) &&
         std::ranges::all_of(whole.overwritten,
                             [&](Interval part) { return mappings.is_plain(part) && mirror(part); });
}

}  // namespace

std::vector<Batch> plan_batches(abi::Items items, const std::vector<Extent>& extents,
                                const KernelChoice& choice, const DeviceColumns& columns,
                                DeviceMemory& memory, const LaunchBlocks& blocks) {
  const std::uint64_t count = items.end - items.first;
  if (count / batch_count < least_items_per_thread * memory.backend().resident_threads()) return {};
  if (extents.empty() && columns.empty()) return {};
  const std::uint64_t step = (count / batch_count / abi::block_threads + 1) * abi::block_threads;

  std::vector<Batch> batches;
  ExactCopies whole;
  std::uint64_t bytes = 0;
  for (std::uint64_t first = items.first; first < items.end; first += step) {
    Batch& batch = batches.emplace_back(abi::Items{first, std::min(first + step, items.end)});
    std::vector<Extent> own;
    for (const Extent& extent : extents) {
      const auto part = choice.kernel().extent(*extent.range, choice.arguments(), first, batch.items.end);
      if (!part || !contains(extent.interval, *part)) return {};
      own.push_back({extent.range, *part});
    }
    const std::optional<ExactCopies> copies =
        ExactCopies::plan(own, choice.kernel().image(), blocks.taken_spans());
    if (!copies) return {};
    const auto mirrored = [&](Interval host) {
      return Copy{host.begin, host.begin ^ memory.mask(), host.end - host.begin};
    };
    std::ranges::transform(without(copies->read, whole.read), std::back_inserter(batch.up), mirrored);
    std::ranges::transform(copies->overwritten, std::back_inserter(batch.down), mirrored);
    whole.add(*copies);
    columns.add_copies(batch);
    bytes += bytes_of(batch);
  }
  const bool gains = bytes >= least_bytes && 2 * bytes_of(batches.front()) <= bytes;
  return gains && are_independent(batches) && try_to_mirror(whole, memory) ? batches : std::vector<Batch>();
}

}  // namespace ferry::runtime
