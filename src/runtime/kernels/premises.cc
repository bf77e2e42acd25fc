#include "runtime/kernels/premises.hpp"

#include "runtime/memory/admission.hpp"
#include "runtime/memory/extremes.hpp"
#include "runtime/memory/residency.hpp"

namespace ferry::runtime {
namespace {

using abi::Range;

constexpr std::uint64_t largest_sparse_copy = 64 << 20;

bool is_within(Interval bytes, const Block& block) {
  return contains(block.kind == Block::array ? block.pages : block.span(), bytes);
}

/// A range that leaves its block has a wrong index behind it, or one that no item uses. Checks tell which.
bool is_worth_reaching(const Range::Reach& reach) {
  const Block* block = first_block_in(reach.bytes);
  if (block == nullptr) return !reach.is_sparse;
  return is_within(reach.bytes, *block) &&
         (!reach.is_sparse || block->is_resident || size_of(reach.bytes) <= largest_sparse_copy);
}

}  // namespace

bool is_dense_or_in_use(const Range::Reach& reach) {
  if (!reach.is_sparse) return true;
  const Block* block = first_block_in(reach.bytes);
  if (block == nullptr || !is_within(reach.bytes, *block)) return false;
  const Residency* residency = block->residency;
  return block->is_resident || (residency != nullptr && residency->history.launches_to_wait == 0 &&
                                why_held_by_host(*block) == nullptr);
}

std::optional<PremisesHeld> test_premises(const abi::Kernel& kernel, const std::vector<std::uint64_t>& words,
                                          std::uint64_t items,
                                          const std::function<Address(const Range&)>& base_of) {
  PremisesHeld held;
  const auto reach_of = [&](const Range& range) {
    return range.reach(words, base_of(range), 0, items, held.loaded);
  };
  held.indices.reserve(kernel.premises.index_arrays.size());
  held.loaded.reserve(kernel.premises.index_arrays.size());
  for (const auto& [range, period, is_signed] : kernel.premises.index_arrays) {
    const std::optional<Range::Reach> reach = reach_of(range);
    if (!reach || !is_worth_reaching(*reach)) return std::nullopt;
    // Each load is aligned, but the ends of its range need not be.
    const Interval bytes{(reach->bytes.begin + range.size - 1) & -range.size, reach->bytes.end & -range.size};
    if (is_empty(bytes) || (bytes != reach->bytes && period != range.size)) return std::nullopt;
    const std::optional<Extremes> extremes =
        find_extremes({bytes, period, static_cast<std::uint32_t>(range.size), is_signed});
    if (!extremes) return std::nullopt;
    held.loaded.push_back({extremes->least, extremes->greatest, reach->visits});
    held.indices.push_back(reach->bytes);
  }

  const std::vector<Range>& ranges = kernel.recipe.ranges;
  held.extents.reserve(ranges.size());
  for (const Range& range : ranges) {
    const std::optional<Range::Reach> reach = reach_of(range);
    if (!reach || (uses_loaded(range.spread) ? !is_worth_reaching(*reach) : !is_dense_or_in_use(*reach)))
      return std::nullopt;
    held.extents.push_back(reach->bytes);
  }
  for (std::size_t k = 0; k < ranges.size(); ++k) {
    const auto is_met = [&](Interval other) { return overlap(other, held.extents[k]); };
    if (ranges[k].use == Range::written && std::ranges::any_of(held.indices, is_met)) return std::nullopt;
  }
  for (const std::uint32_t number : kernel.premises.apart) {
    if (!abi::is_apart(ranges, held.extents, number)) return std::nullopt;
  }
  return held;
}

}  // namespace ferry::runtime
