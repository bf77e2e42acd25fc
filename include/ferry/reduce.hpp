// Sums and reductions. The order of the operations depends on the number of items and on nothing else.
//
// A loop computes *parts*, which are subtrees, into a column. A GPU that is given all of that loop combines
// them there, or replaces the loop by tiles. Otherwise the host combines them.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

#include "ferry/detail/compensated.hpp"
#include "ferry/detail/tile_reduce.hpp"

namespace ferry {
namespace detail {

/// They fill a GPU.
inline constexpr std::size_t enough_items = std::size_t{1} << 18;

template <class T, class Compute>
void store_result(std::size_t index, void* compute, void* const* elements) {
  static_cast<Room<T>*>(elements[0])->set((*static_cast<Compute*>(compute))(index));
}

/// As combine_in_place, with the CPU's threads if there are many values.
template <class T, class Combine>
T combine_on_host(const Passes& passes, Slot<T>* values, std::size_t count, Combine& combine) {
  constexpr std::size_t tile = most_added_pairwise;
  const std::size_t tiles = divide_up(count, tile);
  const auto combine_tile = [&](std::size_t k) {
    const std::size_t here = at_most(count - k * tile, tile);
    if constexpr (std::is_same_v<T, CompensatedSum<double>> && std::is_same_v<Combine, Add>) {
      values[k * tile].set(add_pairwise(&values[k * tile].value, here));
    } else {
      detail::combine_in_place(values + k * tile, here, combine);
    }
  };
  if (tiles > 16 && was_last_pass_on_cpu()) {
    passes.share(tiles, combine_tile);
  } else {
    for (std::size_t k = 0; k < tiles; ++k) combine_tile(k);
  }
  for (std::size_t k = 1; k < tiles; ++k) values[k].set(taken(values[k * tile]));
  return std::move(detail::combine_in_place(values, tiles, combine));
}

inline constexpr auto no_shortcut = [](Card& /*card*/, auto& /*fold*/, std::size_t /*first*/,
                                       std::size_t /*count*/) { return false; };

/// One launch, for `count` parts from `first`. A shortcut takes `most` of them, and then sets `count` to
/// that.
template <class T, class Part, class Combine, class Shortcut>
T combine_launch(const Passes& passes, std::size_t first, std::size_t& count, std::size_t most,
                 const Part& part, Combine& combine, const Shortcut& shortcut) {
  auto shifted = [part, first](std::size_t index) { return part(first + index); };
  const Scratch<T> parts(count, true);
  if constexpr (is_plain_data<T>) {
    Fold<T, Combine> fold{combine};
    const auto replace = [&](Card& card) { return shortcut(card, fold, first, most) ? count = most : 0; };
    const auto follow = [&](Card& card, CardAddress column) { fold.finish(card, column, count); };
    std::pair steps(replace, follow);
    const Sequence sequence{
        &steps, [](void* context, Card& card) { return static_cast<decltype(steps)*>(context)->first(card); },
        [](void* context, Card& card, CardAddress column) {
          static_cast<decltype(steps)*>(context)->second(card, column);
        }};
    const Column column{parts.slots(), sizeof(T), alignof(T), Column::write};
    const Options& options = passes.options();
    launch_sequence({count, store_result<T, decltype(shifted)>, &shifted, &column, 1}, sequence,
                    options.device, options.threads, options.verbose);
    if (fold.left != nullptr) return detail::combine_in_place(fold.left.get(), fold.left_count, combine);
  } else {
    passes.launch(count,
                  [shifted, slots = parts.slots()](std::size_t index) { slots[index].set(shifted(index)); });
  }
  return detail::combine_on_host<T>(passes, parts.slots(), count, combine);
}

inline constexpr std::size_t most_bytes_of_parts = std::size_t{64} << 20;

/// Combines `part(i)` for each i below `count`, which is not 0.
template <class T, class Part, class Combine, class Shortcut>
T combine_parts(const Passes& passes, std::size_t count, const Part& part, Combine& combine,
                const Shortcut& shortcut) {
  constexpr std::size_t bytes_for_core = 256 << 10, most_for_shortcut = std::size_t{1} << 29;
  const std::size_t bytes = !fits_registers<T> || has_team() ? most_bytes_of_parts
                            : passes.cores() == 0            ? most_bytes_of_parts / 4
                            : passes.cores() == 1            ? bytes_for_core
                                                             : 4 * bytes_for_core * passes.cores();
  std::size_t at_once = 1;  // a power of two, so that each launch gives a subtree
  while (2 * at_once * sizeof(T) <= bytes) at_once *= 2;
  if (count <= at_once) return detail::combine_launch<T>(passes, 0, count, count, part, combine, shortcut);
  const auto tree = std::make_unique<Pairwise<T, 64>>();
  for (std::size_t first = 0, now = 0; first < count; first += now) {
    const std::size_t subtree = first % most_for_shortcut == 0 ? most_for_shortcut : first & (0 - first);
    now = at_most(count - first, at_once);
    const T value = detail::combine_launch<T>(passes, first, now, at_most(count - first, subtree), part,
                                              combine, shortcut);
    tree->add(value, combine, now > at_once ? subtree : at_once);
  }
  return tree->total(combine);
}

/// Any length gives the same result. A GPU wants many items, and the host few values to combine.
template <class T>
std::size_t choose_run_length(const Passes& passes, std::size_t count) {
  const std::size_t most_runs = passes.cores() != 0 ? 8192
                                : is_plain_data<T>
                                    ? at_most(most_bytes_of_parts / sizeof(T) + 1, enough_items)
                                    : enough_items / 16;
  std::size_t length = 1;
  while (count / length > most_runs && length < (1 << levels_in_run)) length *= 2;
  return length;
}

/// Integers give the same sum in any order, so each group of lanes can read one stretch of memory.
template <class T, class Term>
T sum_blocks(const Passes& passes, std::size_t count, Term& term) {
  constexpr std::size_t widest = 64, most_rows = 32;
  const std::size_t blocks = count / widest / most_rows + 8 * passes.cores();
  const std::size_t items = at_most(count, blocks * widest);
  const auto sum_lane = [&term, count, items, width = at_most(items, widest),
                         rows = count / items](std::size_t index) {
    const std::size_t first = index / width * width * rows + index % width;
    T lane{};
    for (std::size_t row = 0; row < rows; ++row) lane += term(first + row * width);
    if (items * rows + index < count) lane += term(items * rows + index);
    return lane;
  };
  Add add;
  return detail::combine_parts<T>(passes, items, sum_lane, add, no_shortcut);
}

/// With an item for each term, lanes do as well as in any loop. False if it has done nothing.
template <class Real, class Term>
bool sum_stream(const Passes& passes, std::size_t count, Term& term, CompensatedSum<double>& total) {
  using Sum = CompensatedSum<double>;
  std::size_t piece = 2 * most_added_pairwise;
  while (piece > 1 && passes.cores() > 1 && count / piece < (piece > 16 ? 16 : 1) * passes.cores())
    piece /= 2;
  const std::size_t pieces = divide_up(count, piece);
  if (pieces * sizeof(Sum) > most_bytes_of_parts) return false;
  const Scratch<Sum> sums(pieces, true);
  const auto take = [](void* slots, std::size_t place, const void* terms, std::size_t here) {
    static_cast<Room<Sum>*>(slots)[place].set(add_pairwise(static_cast<const Real*>(terms), here));
  };
  auto one = [&term](std::size_t index) -> Real { return term(index); };
  const Column column{Stream::nowhere(), sizeof(Real), alignof(Real), Column::write};
  if (!stream_pass({count, store_result<Real, decltype(one)>, &one, &column, 1}, {piece, take, sums.slots()},
                   passes.options().threads, passes.options().verbose)) {
    return false;
  }
  Add add;
  total = detail::combine_on_host<Sum>(passes, sums.slots(), pieces, add);
  return true;
}

/// A team's ranks exchange all the parts, so they need few.
template <class T, bool IsForTeam, class Term, class Combine>
T reduce_leaves(std::size_t count, Term& term, Combine& combine, const Options& options) {
  const auto one = [&term](std::size_t index) { return static_cast<T>(term(index)); };
  using One = decltype(one);
  if (ferry_inside_item()) {
    Pairwise<T, 64> tree;
    for (std::size_t index = 0; index < count; ++index) tree.add(one(index), combine);
    return tree.total(combine);
  }
  const Passes passes(options, cores_for_launch(options.device, options.threads));
  if constexpr (IsForTeam || !fits_registers<T>) {
    const std::size_t length = detail::choose_run_length<T>(passes, count);
    if (length == 1) return detail::combine_parts<T>(passes, count, one, combine, no_shortcut);
    const Runs<T, One, Combine> runs{one, combine, count, length};
    return detail::combine_parts<T>(passes, divide_up(count, length), runs, combine, no_shortcut);
  } else {
    if constexpr (std::is_same_v<T, CompensatedSum<double>>) {
      using Real = std::conditional_t<std::is_same_v<std::decay_t<decltype(term(0))>, float>, float, double>;
      if (T total; passes.cores() != 0 && detail::sum_stream<Real>(passes, count, term, total)) return total;
    }
    constexpr std::size_t few = 4096;
    const auto by_tiles = [&](std::size_t terms_in_part) {
      return [&, terms_in_part](Card& card, auto& fold, std::size_t first_part, std::size_t parts) {
        const std::size_t first = first_part * terms_in_part;
        return count > few && fold.reduce(card, term, first, at_most(count - first, parts * terms_in_part));
      };
    };
    // If tiles fail, an item for each term suits a GPU best, and names the term that failed.
    if (count <= few || (count <= enough_items && cores_unless_named(options.device, options.threads) == 0))
      return detail::combine_parts<T>(passes, count, one, combine, by_tiles(1));
    if constexpr (std::is_integral_v<T> && std::is_same_v<Combine, Add>) {
      if (passes.cores() != 0) return detail::sum_blocks<T>(passes, count, term);
    }
    const Twigs<T, One, Combine> twigs{one, combine, count};
    return detail::combine_parts<T>(passes, divide_up(count, terms_in_twig), twigs, combine,
                                    by_tiles(terms_in_twig));
  }
}

template <class T, bool IsForTeam = false, class Term, class Combine>
T reduce_in_order(std::size_t count, Term& term, Combine& combine, const Options& options) {
  if constexpr (is_plain_data<T> && !fits_registers<T>) {
    const auto one = [&term](std::size_t index) { return static_cast<T>(term(index)); };
    const Chains<T, decltype(one), Combine> chains{one, combine, count};
    return detail::reduce_leaves<T, IsForTeam>(divide_up(count, chains.length), chains, combine, options);
  } else {
    return detail::reduce_leaves<T, IsForTeam>(count, term, combine, options);
  }
}

template <bool IsForTeam, class Term, class Initial, class Combine>
auto reduce_terms_of(std::size_t count, Term& term, Initial& initial, Combine& combine,
                     const Options& options) {
  using T = std::decay_t<decltype(combine(initial, term(count)))>;
  check_count(count);
  if (count == 0) return T(initial);
  return T(combine(initial, detail::reduce_in_order<T, IsForTeam>(count, term, combine, options)));
}

template <bool IsForTeam, class Term>
auto sum_terms_of(std::size_t count, Term& term, const Options& options) {
  using Given = std::decay_t<decltype(term(count))>;
  using Partial = typename Accumulator<Given>::Type;
  check_count(count);
  Add add;
  if constexpr (!std::is_same_v<Partial, Given>) {
    if (count == 0) return Given();
    return static_cast<Given>(detail::reduce_in_order<Partial, IsForTeam>(count, term, add, options).total());
  } else if constexpr (std::is_arithmetic_v<Given>) {
    using T = std::conditional_t<std::is_same_v<Given, bool>, std::size_t, decltype(Given() + Given())>;
    return count == 0 ? T() : detail::reduce_in_order<T, IsForTeam>(count, term, add, options);
  } else {
    return count == 0 ? Given() : detail::reduce_in_order<Given, IsForTeam>(count, term, add, options);
  }
}

}  // namespace detail

/// Combines `initial` and `term(i)` for each i below `count`, in that order, as a binary tree. `combine` must
/// be associative, and need not be commutative.
template <class Term, class Initial, class Combine>
auto reduce(std::size_t count, Term&& term, Initial initial, Combine combine, const Options& options = {}) {
  return detail::reduce_terms_of<false>(count, term, initial, combine, options);
}

/// The sum of `term(i)` for each i below `count`. Terms of type bool are counted.
template <class Term>
auto sum(std::size_t count, Term&& term, const Options& options = {}) {
  return detail::sum_terms_of<false>(count, term, options);
}

/// As above, for `term(y, x)` or `term(z, y, x)`, in the order of a nest of loops.
template <class Term, class Initial, class Combine>
auto reduce(Extents<2> extents, Term&& term, Initial initial, Combine combine, const Options& options = {}) {
  return ferry::reduce(detail::count_items(extents), detail::flattened(extents, term), std::move(initial),
                       std::move(combine), options);
}

template <class Term, class Initial, class Combine>
auto reduce(Extents<3> extents, Term&& term, Initial initial, Combine combine, const Options& options = {}) {
  return ferry::reduce(detail::count_items(extents), detail::flattened(extents, term), std::move(initial),
                       std::move(combine), options);
}

template <class Term>
auto sum(Extents<2> extents, Term&& term, const Options& options = {}) {
  return ferry::sum(detail::count_items(extents), detail::flattened(extents, term), options);
}

template <class Term>
auto sum(Extents<3> extents, Term&& term, const Options& options = {}) {
  return ferry::sum(detail::count_items(extents), detail::flattened(extents, term), options);
}

}  // namespace ferry
