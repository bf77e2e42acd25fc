// The parts of sums, sorts and ranges that only the host runs. The library holds no IR for this file.
#pragma clang diagnostic ignored "-Wpsabi"  // whatever takes a wide vector is inlined

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cstdlib>
#include <span>
#include <thread>

#include "ferry/detail/compensated.hpp"
#include "ferry/detail/merges.hpp"
#include "ferry/detail/turns.hpp"
#include "ferry/error.hpp"

namespace ferry::detail {
namespace {

using Sum = CompensatedSum<double>;

/// The four quarters of a whole tree are added side by side.
template <class Value>
struct Quarters {
  using Four = double __attribute__((ext_vector_type(4)));
  using Two = double __attribute__((ext_vector_type(2)));
  using Sums = CompensatedSum<Four>;
  static constexpr std::size_t twig = 16;

  [[gnu::always_inline]] static Two two_at(const Value* place) {
    if constexpr (std::is_same_v<Value, Sum>) {
      return std::bit_cast<Two>(*place);
    } else {
      return {place[0], place[1]};
    }
  }

  template <std::size_t Count>
  [[gnu::always_inline]] static Sums add_twig(const Value* first, std::size_t quarter) {
    if constexpr (Count * sizeof(Value) > sizeof(Two) || Count > 2) {
      return add_twig<Count / 2>(first, quarter) + add_twig<Count / 2>(first + Count / 2, quarter);
    } else {
      const Four even = __builtin_shufflevector(two_at(first), two_at(first + 2 * quarter), 0, 1, 2, 3);
      const Four odd =
          __builtin_shufflevector(two_at(first + quarter), two_at(first + 3 * quarter), 0, 1, 2, 3);
      const Four left = __builtin_shufflevector(even, odd, 0, 4, 2, 6);
      const Four right = __builtin_shufflevector(even, odd, 1, 5, 3, 7);
      return Count == 1 ? std::bit_cast<Sums>(std::array{left, right}) : Sums(left) + Sums(right);
    }
  }

  [[gnu::always_inline]] static Sum add(const Value* values, std::size_t count) {
    Room<Sums> twigs[2 * most_added_pairwise / 4 / twig];
    const std::size_t quarter = count / 4;
    for (std::size_t k = 0; k < quarter / twig; ++k) twigs[k].set(add_twig<twig>(values + k * twig, quarter));
    for (std::size_t left = quarter / twig / 2; left != 0; left /= 2) {
      for (std::size_t k = 0; k < left; ++k) twigs[k].set(twigs[2 * k].value + twigs[2 * k + 1].value);
    }
    const auto [sums, lost] = std::bit_cast<std::array<Four, 2>>(twigs[0].value);
    Room<Sum> each[4];
    for (int k = 0; k < 4; ++k) each[k].set(std::bit_cast<Sum>(std::array<double, 2>{sums[k], lost[k]}));
    return (each[0].value + each[1].value) + (each[2].value + each[3].value);
  }

  [[gnu::target("avx2"), gnu::flatten]] static Sum add_with_avx2(const Value* values, std::size_t count) {
    return add(values, count);
  }
};

template <class Value>
Sum add_tree(const Value* values, std::size_t count) {
  if (count == 1) return Sum(*values);
  if (std::has_single_bit(count) && count >= 4 * Quarters<Value>::twig) {
    return __builtin_cpu_supports("avx2") ? Quarters<Value>::add_with_avx2(values, count)
                                          : Quarters<Value>::add(values, count);
  }
  const std::size_t left = std::bit_floor(count - 1);
  return add_tree(values, left) + add_tree(values + left, count - left);
}

}  // namespace

Sum add_pairwise(const Sum* sums, std::size_t count) noexcept { return add_tree(sums, count); }
Sum add_pairwise(const double* terms, std::size_t count) noexcept { return add_tree(terms, count); }
Sum add_pairwise(const float* terms, std::size_t count) noexcept { return add_tree(terms, count); }

bool Turns::Ticket::wait() const noexcept {
  for (unsigned tries = 0; __atomic_load_n(&turns_.current_, __ATOMIC_ACQUIRE) != number_; ++tries) {
    if (__atomic_load_n(&turns_.is_broken_, __ATOMIC_RELAXED)) return false;
    tries < 256 ? __builtin_ia32_pause() : std::this_thread::yield();
  }
  return true;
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
