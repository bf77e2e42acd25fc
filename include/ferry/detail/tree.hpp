// The binary tree of a reduction, and the ways to cut it into items. The left subtree always has the greatest
// power of two of leaves that leaves something for the right.
#pragma once

#include "ferry/detail/passes.hpp"

namespace ferry::detail {

/// Combines fewer than 2^Levels values from left to right, as the leaves of a binary tree.
template <class T, unsigned Levels>
class Pairwise {
 public:
  /// The value may stand for a whole subtree of `leaves`, if that many divides the number so far.
  template <class Combine>
  void add(const T& value, Combine& combine, std::size_t leaves = 1) {
    Slot<T> subtree;
    subtree.set(value);
    for (std::size_t carries = count_ / leaves; carries % 2 == 1; carries /= 2) {
      subtree.set(combine(subtrees_[--depth_].value, subtree.value));
    }
    subtrees_[depth_++].set(taken(subtree));
    count_ += leaves;
  }

  /// Needs at least one value.
  template <class Combine>
  T total(Combine& combine) {
    Slot<T> all;
    const std::size_t top = at_most(depth_ - 1, Levels - 1);  // or GCC warns of an empty tree
    all.set(taken(subtrees_[top]));
    for (std::size_t level = top; level-- > 0;) all.set(combine(subtrees_[level].value, all.value));
    return taken(all);
  }

 private:
  Slot<T> subtrees_[Levels];
  std::size_t depth_ = 0;
  std::size_t count_ = 0;
};

inline constexpr std::size_t terms_in_twig = 8;

/// The same tree over eight terms, in registers. A heavy term is inlined only once.
template <class T, class Term, class Combine>
[[gnu::always_inline]] inline T combine_twig(Term& term, std::size_t first, Combine& combine) {
  Room<T> one, two, four, next;
  for (std::size_t k = 0; k < terms_in_twig; ++k) {
    next.set(term(first + k));
    if (k % 2 == 0) {
      one.set(next.value);
      continue;
    }
    next.set(T(combine(one.value, next.value)));
    if (k % 4 == 1) {
      two.set(next.value);
      continue;
    }
    next.set(T(combine(two.value, next.value)));
    if (k == 3) four.set(next.value);
  }
  return combine(four.value, next.value);
}

inline constexpr unsigned levels_in_run = 12;

template <class T>
inline constexpr bool fits_registers = is_plain_data<T> && sizeof(T) <= 64;

/// Gives an item a run of terms whose length is a power of two, which is a subtree of the one whole tree.
template <class T, class Term, class Combine>
struct Runs {
  T operator()(std::size_t index) const {
    const std::size_t first = index * length, here = at_most(count - first, length);
    Pairwise<T, levels_in_run + 1> tree;
    std::size_t done = 0;
    if constexpr (fits_registers<T>) {
      for (; done + terms_in_twig <= here; done += terms_in_twig)
        tree.add(detail::combine_twig<T>(term, first + last_twig(done), combine), combine, terms_in_twig);
    }
#pragma GCC unroll 1
    for (; done < here; ++done) tree.add(term(first + last_term(done)), combine);
    return tree.total(combine);
  }

  Term term;
  Combine& combine;
  std::size_t count;
  std::size_t length;
  Limit last_term{length - 1};
  Limit last_twig{length - at_most(length, terms_in_twig)};
};

/// The same for runs of one twig, whose terms lanes can load as whole registers.
template <class T, class Term, class Combine>
struct Twigs {
  T operator()(std::size_t index) const {
    const std::size_t first = index * terms_in_twig;
    // So that the last one, which is short, leaves its lanes.
#ifdef __clang__
    if (__builtin_expect_with_probability(index < count / terms_in_twig, 1, 1.0))
#else
    if (index < count / terms_in_twig)  // GCC 8 lacks that
#endif
      return detail::combine_twig<T>(term, first, combine);
    Pairwise<T, 3> tree;
#pragma GCC unroll 1
    for (std::size_t k = 0; k < count % terms_in_twig; ++k) tree.add(term(first + last_term(k)), combine);
    return tree.total(combine);
  }

  Term term;
  Combine& combine;
  std::size_t count;
  Limit last_term{terms_in_twig - 1};
};

/// A leaf of several terms, from left to right. A large value is then updated in place, and not copied about.
template <class T, class Term, class Combine>
struct Chains {
  static constexpr std::size_t length_for(std::size_t count) {
    std::size_t length = 1;
    while (length < 64 && count / length >= 1 << 17) length *= 2;
    return length;
  }

  T operator()(std::size_t index) const {
    const std::size_t first = index * length, steps = at_most(count - first, length);
    Room<T> chain;
    for (std::size_t step = 0; step < steps; ++step) {
      T next = term(at_most(first + step, last));
      step == 0 ? chain.set(next) : chain.set(combine(chain.value, next));
    }
    return chain.value;
  }

  Term term;
  Combine& combine;
  std::size_t count;
  std::size_t length = length_for(count);
  std::size_t last = count - 1;  // tells the host how far the terms go
};

/// The same tree as Pairwise's, level by level, which is faster. It leaves the result in the first slot.
template <class Slot, class Combine>
auto& combine_in_place(Slot* values, std::size_t count, Combine& combine) {
  using T = decltype(values->value);
  for (; count > 1; count -= count / 2) {
    for (std::size_t k = 0; k < count / 2; ++k)
      values[k].set(T(combine(values[2 * k].value, values[2 * k + 1].value)));
    if (count % 2 == 1) values[count / 2].set(taken(values[count - 1]));
  }
  return values[0].value;
}

struct Add {
  template <class T>
  T operator()(const T& left, const T& right) const {
    return left + right;
  }
};

}  // namespace ferry::detail
