#include "runtime/openmp/nest.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "runtime/memory/block.hpp"

namespace ferry::runtime::openmp {
namespace {

using abi::openmp::Access;
using abi::openmp::Closure;
using abi::openmp::inner_levels;
using abi::openmp::Nest;
__extension__ using Wide = __int128;

constexpr std::uint64_t fills_gpu = 1 << 16;
constexpr std::uint64_t least_row = 8;
constexpr Wide most_turns = Wide{1} << 48;
constexpr Wide most_candidates = 8;

/// From `low` to `high`, both included.
struct Span {
  Wide low, high;

  Span widened(const Access::Axis& axis) const {
    const Wide reach = Wide{axis.stride} * (axis.turns - 1);
    return {low + std::min<Wide>(reach, 0), high + std::max<Wide>(reach, 0)};
  }
  bool meets(const Span& other) const { return low <= other.high && other.low <= high; }
  bool operator==(const Span&) const = default;
};

constexpr Span everything{0, UINT64_MAX};

Span span_of_item(const Access& access) { return {access.address, Wide{access.address} + access.size - 1}; }

Span span_of_all(const Access& access, std::int64_t iterations) {
  Span span = span_of_item(access).widened({access.outer_stride, iterations});
  for (const Access::Axis& axis : access.inner) span = span.widened(axis);
  return span;
}

/// How far apart the turns of two accesses can be along one axis.
struct Distances {
  Wide stride;  // not negative
  Span turns;
};

Wide divide_down(Wide value, Wide by) { return value / by - (value % by < 0 ? 1 : 0); }

/// Whether some distances, not all zero, may add up to a number of bytes in the span. Strides descend.
bool may_reach(const Span& bytes, std::span<const Distances> axes, bool has_moved) {
  if (axes.empty()) return has_moved && bytes.meets({0, 0});
  Span for_first = bytes;
  for (const Distances& axis : axes.subspan(1))
    for_first = {for_first.low - axis.stride * axis.turns.high,
                 for_first.high - axis.stride * axis.turns.low};
  const auto& [stride, turns] = axes[0];
  if (stride == 0) return may_reach(bytes, axes.subspan(1), has_moved || turns.low != turns.high);
  const Wide first = std::max(turns.low, -divide_down(-for_first.low, stride));
  const Wide last = std::min(turns.high, divide_down(for_first.high, stride));
  if (last - first > most_candidates) return true;
  for (Wide distance = first; distance <= last; ++distance) {
    if (may_reach({bytes.low - distance * stride, bytes.high - distance * stride}, axes.subspan(1),
                  has_moved || distance != 0))
      return true;
  }
  return false;
}

/// The large allocation that the pointer is in, or at the end of. A mapping may be only a part of an object.
std::optional<Span> allocation_at(Address pointer) {
  std::optional<Span> all;
  for (const Block* block : {block_at(pointer - 1), block_at(pointer)}) {
    if (block == nullptr || block->small_size != 0) continue;
    if (block->kind == Block::mapped || block->kind == Block::promised) return everything;
    all = Span{all ? all->low : block->span().begin, block->span().end - 1};
  }
  return all;
}

/// An access with an unknown offset stays in the allocation that its pointer is in.
bool are_in_separate_objects(const Access& one, const Access& other, std::int64_t iterations) {
  const auto extent = [&](const Access& access) {
    return access.shift == Access::no_shift ? span_of_all(access, iterations) : allocation_at(access.object);
  };
  const std::optional<Span> first = extent(one), second = extent(other);
  if (first && second) return !first->meets(*second);
  // What is in no large allocation, such as a small table, is apart from what is.
  const std::optional<Span> known = first ? first : second;
  const std::optional<Span> around = allocation_at(first ? one.object : other.object);
  return known && around && around != everything && around->meets(*known);
}

/// OpenMP promises that different iterations do not conflict, so this looks within one.
bool may_conflict(const Access& write, const Access& other, std::int64_t iterations) {
  const bool move_together = write.shift == other.shift && write.outer_stride == other.outer_stride;
  if (!move_together || other.kind == Access::fixed) {
    if (write.shift != Access::no_shift || other.shift != Access::no_shift)
      return !are_in_separate_objects(write, other, iterations);
    if (move_together) iterations = 1;
    return span_of_all(write, iterations).meets(span_of_all(other, iterations));
  }
  if (!span_of_all(write, 1).meets(span_of_all(other, 1))) return false;
  std::array<Distances, inner_levels> axes{};
  for (unsigned level = 0; level < inner_levels; ++level) {
    const Access::Axis &one = write.inner[level], &two = other.inner[level];
    if (one.stride != two.stride) return true;
    axes[level] = one.stride >= 0 ? Distances{one.stride, {1 - two.turns, one.turns - 1}}
                                  : Distances{-Wide{one.stride}, {1 - one.turns, two.turns - 1}};
  }
  std::ranges::sort(axes, std::greater(), &Distances::stride);
  const Span written = span_of_item(write), touched = span_of_item(other);
  return may_reach({touched.low - written.high, touched.high - written.low}, axes, false);
}

bool any_conflict(std::span<const Access> accesses, const Closure& closure, const auto& matters) {
  return std::ranges::any_of(accesses, [&](const Access& write) {
    return write.kind == Access::write && std::ranges::any_of(accesses, [&](const Access& other) {
             return matters(other) && may_conflict(write, other, static_cast<std::int64_t>(closure.limit));
           });
  });
}

/// Appends the nest's accesses.
std::optional<Turns> survey(const Nest& nest, Closure& closure, std::vector<Access>& all) {
  Access room[abi::openmp::most_accesses];
  const std::span accesses(room, nest.survey(&closure, room));
  if (accesses.empty() || (closure.limit >= fills_gpu && closure.inner[inner_levels - 1] < least_row))
    return std::nullopt;
  Wide count = closure.limit;
  for (const std::uint64_t inner : closure.inner) {
    count *= inner;
    if (count > most_turns) return std::nullopt;
  }
  if (any_conflict(accesses, closure, [](const Access&) { return true; })) return std::nullopt;
  all.insert(all.end(), accesses.begin(), accesses.end());
  return Turns{nest.body, static_cast<std::uint64_t>(count), std::to_array(closure.inner)};
}

}  // namespace

std::vector<Turns> take_in_inner_loops(const abi::openmp::Loop& loop, Closure& closure) {
  std::vector<Access> accesses;
  if (loop.nest.body != nullptr) {
    if (const std::optional<Turns> whole = survey(loop.nest, closure, accesses)) return {*whole};
  }
  std::vector<Turns> phases;
  for (const Nest& nest : std::span(loop.phases, loop.phase_count)) {
    const std::optional<Turns> phase = survey(nest, closure, accesses);
    if (!phase) return {};
    phases.push_back(*phase);
  }
  if (any_conflict(accesses, closure, [](const Access& other) { return other.kind == Access::fixed; }))
    return {};
  return phases;
}

}  // namespace ferry::runtime::openmp
