// Sums and reductions. The order of the operations depends on the number of items and on nothing else.
#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <type_traits>

#include "ferry/for_each.hpp"

namespace ferry {
namespace detail {

/// Enough items to fill a GPU.
inline constexpr std::size_t most_partial_results = std::size_t{1} << 18;

/// What a GPU can add up by itself.
enum class Number { int32, int64, float32, float64, other };

template <class T>
constexpr Number number_of() {
  if (std::is_integral_v<T> && sizeof(T) <= 8) return sizeof(T) == 8 ? Number::int64 : Number::int32;
  return std::is_same_v<T, double>  ? Number::float64
         : std::is_same_v<T, float> ? Number::float32
                                    : Number::other;
}

/// Launches a loop whose one column holds numbers to be added as a binary tree. It may do the first levels of
/// that. Returns how many numbers are left, at the start of the column.
std::size_t launch_for_sum(const Loop& loop, Number number, Device device, unsigned threads, bool verbose);

/// Room for a T, which need not have a default constructor.
template <class T>
union Room {
  static_assert(std::is_trivially_copyable_v<T>,
                "ferry::sum and ferry::reduce need a trivially copyable type");
  Room() {}  // NOLINT(modernize-use-equals-default): the default one may be deleted
  void set(const T& given) { std::memcpy(static_cast<void*>(&value), &given, sizeof(T)); }
  T value;
};

/// Combines fewer than 2^Levels values from left to right, as the leaves of a binary tree.
template <class T, unsigned Levels>
class Pairwise {
 public:
  template <class Combine>
  void add(const T& value, Combine& combine) {
    Room<T> subtree;
    subtree.set(value);
    for (std::size_t carries = count_++; carries % 2 == 1; carries /= 2) {
      subtree.set(combine(subtrees_[--depth_].value, subtree.value));
    }
    subtrees_[depth_++].set(subtree.value);
  }

  /// Needs at least one value.
  template <class Combine>
  T total(Combine& combine) {
    Room<T> all;
    all.set(subtrees_[depth_ - 1].value);
    for (std::size_t level = depth_ - 1; level-- > 0;) all.set(combine(subtrees_[level].value, all.value));
    return all.value;
  }

 private:
  Room<T> subtrees_[Levels];
  std::size_t depth_ = 0;
  std::size_t count_ = 0;
};

template <class T, class Compute>
void store_result(std::size_t index, void* compute, void* const* elements) {
  static_cast<Room<T>*>(elements[0])->set((*static_cast<Compute*>(compute))(index));
}

/// The same tree as Pairwise's, level by level, which is faster. It overwrites the values.
template <class T, class Combine>
T combine_in_place(Room<T>* values, std::size_t count, Combine& combine) {
  for (; count > 1; count -= count / 2) {
    for (std::size_t k = 0; k < count / 2; ++k)
      values[k].set(combine(values[2 * k].value, values[2 * k + 1].value));
    if (count % 2 == 1) values[count / 2].set(values[count - 1].value);
  }
  return values[0].value;
}

/// Combines `part(i)` for each i below `count`, which is not 0. `number` is `other` unless that is addition.
template <class T, class Part, class Combine>
T combine_parts(std::size_t count, Part part, Combine& combine, const Options& options,
                Number number = Number::other) {
  Pairwise<T, 64> tree;
  if (ferry_inside_item()) {
    for (std::size_t index = 0; index < count; ++index) tree.add(part(index), combine);
    return tree.total(combine);
  }
  constexpr std::size_t most_bytes = std::size_t{64} << 20;
  std::size_t at_once = 1;  // a power of two, so that each launch gives a subtree
  while (2 * at_once * sizeof(T) <= most_bytes) at_once *= 2;
  const std::unique_ptr<Room<T>[]> results(new Room<T>[count < at_once ? count : at_once]);
  const Column column{results.get(), sizeof(T), alignof(T), Column::write};
  for (std::size_t first = 0; first < count; first += at_once) {
    auto shifted = [part, first](std::size_t index) { return part(first + index); };
    const std::size_t now = count - first < at_once ? count - first : at_once;
    const std::size_t left = launch_for_sum({now, store_result<T, decltype(shifted)>, &shifted, &column, 1},
                                            number, options.device, options.threads, options.verbose);
    tree.add(combine_in_place(results.get(), left, combine), combine);
  }
  return tree.total(combine);
}

/// An item takes a run of terms whose length is a power of two, which is a subtree of the one whole tree.
template <class T, class Term, class Combine>
T reduce_in_order(std::size_t count, Term& term, Combine& combine, const Options& options) {
  constexpr unsigned levels = 12;
  std::size_t run = 1;
  while (count / run > most_partial_results && run < (1 << levels)) run *= 2;
  if (run == 1) {
    return combine_parts<T>(count, [&term](std::size_t index) -> T { return term(index); }, combine, options);
  }
  const auto reduce_run = [&term, &combine, count, run](std::size_t index) {
    Pairwise<T, levels + 1> tree;
    for (std::size_t k = 0; k < run && index * run + k < count; ++k) tree.add(term(index * run + k), combine);
    return tree.total(combine);
  };
  return combine_parts<T>((count - 1) / run + 1, reduce_run, combine, options);
}

/// Adds numbers, and keeps what each addition rounds away.
template <class T>
class CompensatedSum {
 public:
  void add(T term) {
    const T next = sum_ + term;
    if constexpr (std::is_floating_point_v<T>) {
      const T taken = next - sum_;
      lost_ += (sum_ - (next - taken)) + (term - taken);
    }
    sum_ = next;
  }

  /// An infinite term makes `lost_` NaN.
  T total() const { return __builtin_isnan(static_cast<double>(lost_)) ? sum_ : sum_ + lost_; }

 private:
  T sum_ = 0;
  T lost_ = 0;
};

/// Numbers commute, so neighbouring items can take neighbouring terms, which suits both lanes and GPUs.
template <class T, class Term, class Add>
T sum_numbers(std::size_t count, Term& term, Add& add, const Options& options) {
  const std::size_t stride = count < most_partial_results ? count : most_partial_results;
  const auto sum_stripe = [&term, stride, rows = count / stride, longer = count % stride](std::size_t index) {
    CompensatedSum<std::conditional_t<std::is_same_v<T, float>, double, T>> stripe;
    // With no test in the loop, a GPU has several loads under way at once.
    for (std::size_t row = 0; row < rows + (index < longer); ++row) stripe.add(term(row * stride + index));
    return static_cast<T>(stripe.total());
  };
  return combine_parts<T>(stride, sum_stripe, add, options, number_of<T>());
}

}  // namespace detail

/// Combines `initial` and `term(i)` for each i below `count`, in that order, as a binary tree. `combine` must
/// be associative, and need not be commutative.
template <class Term, class Initial, class Combine>
auto reduce(std::size_t count, Term&& term, Initial initial, Combine combine, const Options& options = {}) {
  using T = std::decay_t<decltype(combine(initial, term(count)))>;
  if (count == 0) return T(initial);
  return T(combine(initial, detail::reduce_in_order<T>(count, term, combine, options)));
}

/// The sum of `term(i)` for each i below `count`. Terms of type bool are counted.
template <class Term>
auto sum(std::size_t count, Term&& term, const Options& options = {}) {
  using Given = std::decay_t<decltype(term(count))>;
  if constexpr (std::is_arithmetic_v<Given>) {
    using T = std::conditional_t<std::is_same_v<Given, bool>, std::size_t, decltype(Given() + Given())>;
    const auto add = [](T left, T right) { return left + right; };
    return count == 0 ? T() : detail::sum_numbers<T>(count, term, add, options);
  } else {
    const auto add = [](const Given& left, const Given& right) -> Given { return left + right; };
    return count == 0 ? Given() : detail::reduce_in_order<Given>(count, term, add, options);
  }
}

}  // namespace ferry
