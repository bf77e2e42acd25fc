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

/// The rounding error of `sum`, which is `left + right`. The program's -ffast-math would make it 0.
template <class T>
T rounded_away(T left, T right, T sum) {
#ifdef __clang__
#pragma clang fp reassociate(off) contract(off)
#endif
#if defined(__ASSOCIATIVE_MATH__) && !defined(__clang__)
  using Step = const volatile T;
#else
  using Step = const T;
#endif
  Step rounded = sum, taken = rounded - left, kept = rounded - taken;
  Step of_left = left - kept, of_right = right - taken;
  return of_left + of_right;
}

/// Adds floating-point numbers, and keeps what each addition rounds away.
template <class T>
class CompensatedSum {
 public:
  void add(T term) {
#ifdef __clang__
#pragma clang fp reassociate(off) contract(off)
#endif
    const T next = sum_ + term;
    lost_ += rounded_away(sum_, term, next);
    sum_ = next;
  }

  friend CompensatedSum operator+(CompensatedSum left, const CompensatedSum& right) {
    left.lost_ += right.lost_;
    left.add(right.sum_);
    return left;
  }

  /// An infinite term makes `lost_` NaN.
  T total() const { return __builtin_isfinite(lost_) ? sum_ + lost_ : sum_; }

 private:
  T sum_ = 0;
  T lost_ = 0;
};

template <class Real>
using SumOf = CompensatedSum<std::conditional_t<(sizeof(Real) < sizeof(double)), double, Real>>;

template <class Complex, class Real>
class ComplexSum {
 public:
  void add(const Complex& term) {
    real_.add(term.real());
    imaginary_.add(term.imag());
  }

  friend ComplexSum operator+(ComplexSum left, const ComplexSum& right) {
    left.real_ = left.real_ + right.real_;
    left.imaginary_ = left.imaginary_ + right.imaginary_;
    return left;
  }

  Complex total() const {
    return Complex(static_cast<Real>(real_.total()), static_cast<Real>(imaginary_.total()));
  }

 private:
  SumOf<Real> real_, imaginary_;
};

/// What terms of type T are added in.
template <class T, class = void>
struct Accumulator {
  using Type = std::conditional_t<std::is_floating_point_v<T>, SumOf<T>, T>;
};

/// Known by its members, since <complex> is slow to compile.
template <template <class> class Complex, class Real>
struct Accumulator<
    Complex<Real>,
    std::enable_if_t<std::is_floating_point_v<Real> && sizeof(Complex<Real>) == 2 * sizeof(Real) &&
                     std::is_same_v<decltype(Complex<Real>(Real(), Real()).imag()), Real>>> {
  using Type = ComplexSum<Complex<Real>, Real>;
};

/// What a GPU can add up by itself. Compiled programs hold these values, so they never change.
enum class Number { int32, int64, float32, float64, other, compensated };

template <class T>
constexpr Number number_of() {
  if (std::is_integral_v<T> && sizeof(T) <= 8) return sizeof(T) == 8 ? Number::int64 : Number::int32;
  return std::is_same_v<T, CompensatedSum<double>> ? Number::compensated : Number::other;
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

/// Numbers commute, so neighbouring items can take neighbouring terms, which suits both lanes and GPUs.
template <class T, class Term>
T sum_numbers(std::size_t count, Term& term, const Options& options) {
  using Partial = typename Accumulator<T>::Type;
  constexpr bool is_exact = std::is_same_v<Partial, T>;
  const std::size_t stride = count < most_partial_results ? count : most_partial_results;
  const auto sum_stripe = [&term, stride, rows = count / stride, longer = count % stride](std::size_t index) {
    Partial stripe{};
    // With no test in the loop, a GPU has several loads under way at once.
    for (std::size_t row = 0; row < rows + (index < longer); ++row) {
      if constexpr (is_exact) {
        stripe += term(row * stride + index);
      } else {
        stripe.add(term(row * stride + index));
      }
    }
    return stripe;
  };
  const auto add = [](const Partial& left, const Partial& right) -> Partial { return left + right; };
  const auto all = combine_parts<Partial>(stride, sum_stripe, add, options, number_of<Partial>());
  if constexpr (is_exact) {
    return all;
  } else {
    return static_cast<T>(all.total());
  }
}

}  // namespace detail

/// Combines `initial` and `term(i)` for each i below `count`, in that order, as a binary tree. `combine` must
/// be associative, and need not be commutative.
template <class Term, class Initial, class Combine>
auto reduce(std::size_t count, Term&& term, Initial initial, Combine combine, const Options& options = {}) {
  using T = std::decay_t<decltype(combine(initial, term(count)))>;
  detail::check_count(count);
  if (count == 0) return T(initial);
  return T(combine(initial, detail::reduce_in_order<T>(count, term, combine, options)));
}

/// The sum of `term(i)` for each i below `count`. Terms of type bool are counted.
template <class Term>
auto sum(std::size_t count, Term&& term, const Options& options = {}) {
  using Given = std::decay_t<decltype(term(count))>;
  detail::check_count(count);
  if constexpr (std::is_arithmetic_v<Given> ||
                !std::is_same_v<typename detail::Accumulator<Given>::Type, Given>) {
    using T = std::conditional_t<std::is_same_v<Given, bool>, std::size_t, decltype(Given() + Given())>;
    return count == 0 ? T() : detail::sum_numbers<T>(count, term, options);
  } else {
    const auto add = [](const Given& left, const Given& right) -> Given { return left + right; };
    return count == 0 ? Given() : detail::reduce_in_order<Given>(count, term, add, options);
  }
}

}  // namespace ferry
