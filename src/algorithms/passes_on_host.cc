// The parts of sums, sorts and ranges that only the host runs. The library holds no IR for this file.
#include <fmt/format.h>

#include <cstdlib>
#include <span>

#include "ferry/detail/compensated.hpp"
#include "ferry/detail/merges.hpp"
#include "ferry/error.hpp"

namespace ferry::detail {
namespace {

using Sum = CompensatedSum<double>;

/// The steps of Sum's operator+, on bare numbers, in which form LLVM vectorises them.
[[gnu::always_inline]] inline void add_pairs(double* __restrict to, const double* __restrict from,
                                             std::size_t pairs) {
  for (std::size_t k = 0; k < pairs; ++k) {
    const double left = from[4 * k], right = from[4 * k + 2];
    to[2 * k] = left + right;
    to[2 * k + 1] = from[4 * k + 1] + from[4 * k + 3] + rounded_away(left, right, left + right);
  }
}

[[gnu::always_inline]] inline Sum add_levels(const Sum* sums, std::size_t count) {
  alignas(64) double one[most_added_pairwise], other[most_added_pairwise / 2];
  const auto* from = reinterpret_cast<const double*>(sums);
  for (double *to = one, *spare = other; count > 1; count -= count / 2) {
    add_pairs(to, from, count / 2);
    if (count % 2 == 1) std::memcpy(to + count - 1, from + 2 * (count - 1), sizeof(Sum));
    from = to;
    std::swap(to, spare);
  }
  Sum total;
  std::memcpy(static_cast<void*>(&total), from, sizeof total);
  return total;
}

[[gnu::target("avx512f")]] Sum add_with_avx512(const Sum* sums, std::size_t count) {
  return add_levels(sums, count);
}
[[gnu::target("avx2")]] Sum add_with_avx2(const Sum* sums, std::size_t count) {
  return add_levels(sums, count);
}

}  // namespace

Sum add_pairwise(const Sum* sums, std::size_t count) noexcept {
  if (__builtin_cpu_supports("avx512f")) return add_with_avx512(sums, count);
  return __builtin_cpu_supports("avx2") ? add_with_avx2(sums, count) : add_levels(sums, count);
}

void refuse_extents(const std::size_t* lengths, std::size_t rank) {
  std::string shape;
  bool is_negative = false;
  for (const std::size_t length : std::span(lengths, rank)) {
    shape += fmt::format("{}{}", shape.empty() ? "" : " by ", static_cast<std::ptrdiff_t>(length));
    is_negative = is_negative || static_cast<std::ptrdiff_t>(length) < 0;
  }
  throw Error(Cause::usage, is_negative ? fmt::format("a loop cannot have {} items", shape)
                                        : fmt::format("{} items are more than the limit of 2^56", shape));
}

void refuse_comparison() {
  throw Error(Cause::code,
              "the comparison given to a sort contradicts itself, as < does if a key is NaN; it must be a "
              "strict weak order");
}

}  // namespace ferry::detail

// The program's own copy of a tile's code is never run, but has to link.
extern "C" {
void ferry_device_barrier() noexcept { std::abort(); }
void ferry_device_pause() noexcept { std::abort(); }
char* ferry_device_tile_memory() noexcept { std::abort(); }
}
