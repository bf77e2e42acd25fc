// Prefix sums with any associative operation.
//
// The order of the operations depends on the count and the types alone. Elements form short runs, and each
// run is scanned from its carry, which stands for all before it. The carries are the exclusive scan of the
// runs' totals, by the same rule with runs of 16. A CPU thread walks that tree. A GPU takes it in tiles, or
// else makes a pass for each level, up and then down.
#pragma once

#include <functional>

#include "ferry/detail/tile_scan.hpp"
#include "ferry/detail/turns.hpp"

namespace ferry {
namespace detail {

template <class Iterator>
struct Elements {
  decltype(auto) get(std::size_t index) const { return detail::element(first, index); }
  template <class T>
  void put(std::size_t index, const T& value) const {
    detail::element(first, index) = value;
  }

  Iterator first;
};

template <class T>
struct Totals {
  T& get(std::size_t index) const { return slots[index].value; }
  void put(std::size_t index, const T& value) const { slots[index].set(value); }

  Slot<T>* slots;
};

/// Gives the carry of each leaf in turn.
template <class T>
class CarryTree {
 public:
  CarryTree(std::size_t last_leaf, Slot<T>& start, bool has_start) : has_start_(has_start) {
    for (std::size_t level = 0; has_start && (level == 0 || last_leaf != 0); ++level, last_leaf /= scan_width)
      carries_[level].set(start.value);
  }

  Slot<T>& carry() { return carries_[0]; }

  /// For each leaf but the last. It overwrites the total.
  template <class Combine>
  [[gnu::always_inline]] void add(std::size_t place, Slot<T>& total, Combine& combine) {
    std::size_t level = 0;
    for (; place % scan_width == scan_width - 1; ++level, place /= scan_width)
      total.set(combine(totals_[level].value, total.value));
    place % scan_width != 0 ? totals_[level].set(combine(totals_[level].value, total.value))
                            : totals_[level].set(total.value);
    has_start_ || place != 0 ? carries_[level].set(combine(carries_[level].value, total.value))
                             : carries_[level].set(total.value);
    for (std::size_t lower = 0; lower < level; ++lower) carries_[lower].set(carries_[level].value);
  }

 private:
  static constexpr unsigned most_levels = 14;

  Slot<T> carries_[most_levels];  // of the next child at each level
  Slot<T> totals_[most_levels];   // of its elder siblings
  bool has_start_;
};

/// `Output` may be the same elements as `Input`.
template <class T, bool IsInclusive, class Input, class Output, class Combine, std::size_t Run = scan_width>
struct Scan {
  /// Any order gives the same result.
  static constexpr bool is_exact =
      std::is_integral_v<T> && std::is_integral_v<std::decay_t<decltype(std::declval<Input>().get(0))>>;

  T total_of_run(std::size_t first) const {
    Slot<T> total;
    total.set(static_cast<T>(input.get(first)));
    for (std::size_t k = 1; k < Run; ++k) total.set(combine(total.value, input.get(first + k)));
    return taken(total);
  }

  /// `span` is the length of a subtree.
  T total_of_span(std::size_t first, std::size_t span) const {
    if (span == Run) return total_of_run(first);
    const std::size_t part = span / scan_width;
    Slot<T> total;
    total.set(total_of_span(first, part));
    for (std::size_t k = 1; k < scan_width; ++k) {
      T next = total_of_span(first + k * part, part);
      total.set(combine(total.value, next));
    }
    return taken(total);
  }

  /// From left to right. With no carry, an exclusive scan leaves its first output alone.
  [[gnu::always_inline]] void write(std::size_t first, std::size_t count, Slot<T>& carry,
                                    bool has_carry) const {
    Slot<T> running;
    if (IsInclusive || count > 1) {
      has_carry ? running.set(combine(carry.value, input.get(first)))
                : running.set(static_cast<T>(input.get(first)));
    }
    if constexpr (IsInclusive) {
      output.put(first, running.value);
      for (std::size_t k = 1; k < count; ++k) {
        running.set(combine(running.value, input.get(first + k)));
        output.put(first + k, running.value);
      }
    } else {
      if (has_carry) output.put(first, carry.value);
      for (std::size_t k = 1; k + 1 < count; ++k) {
        Slot<T> next;
        next.set(combine(running.value, input.get(first + k)));
        output.put(first + k, running.value);
        running.set(taken(next));
      }
      if (count > 1) output.put(first + count - 1, running.value);
    }
  }

  /// Scans a subtree on one thread.
  void walk(std::size_t first, std::size_t count, Slot<T>& start, bool has_start) const {
    if (is_exact || count <= Run) return write(first, count, start, has_start);
    const std::size_t last_run = (count - 1) / Run;
    CarryTree<T> tree(last_run, start, has_start);
    for (std::size_t run = 0; run < last_run; ++run) {
      Slot<T> total;
      total.set(total_of_run(first + run * Run));
      write(first + run * Run, Run, tree.carry(), has_start || run != 0);
      tree.add(run, total, combine);
    }
    write(first + last_run * Run, count - last_run * Run, tree.carry(), true);
  }

  Input input;
  Output output;
  Combine& combine;
};

template <class T, class Combine>
using ScanOfTotals = Scan<T, false, Totals<T>, Totals<T>, Combine>;

template <bool HasStart, class T, bool IsInclusive, class Input, class Output, class Combine, std::size_t Run>
void scan_on_cores(const Passes& passes, const Scan<T, IsInclusive, Input, Output, Combine, Run>& scan,
                   std::size_t count, Slot<T>& start) {
  constexpr std::size_t least_shared = std::is_arithmetic_v<T> ? 1 << 15 : 1 << 8;
  constexpr std::size_t longest_span = 1 << 16;
  if (passes.cores() == 1 || count < least_shared)
    return passes.share(1, [&](std::size_t) { scan.walk(0, count, start, HasStart); });
  std::size_t span = Run;
  while (span * scan_width <= longest_span && span * scan_width * 4 * passes.cores() <= count)
    span *= scan_width;
  const std::size_t spans = divide_up(count, span);
  CarryTree<T> tree(spans - 1, start, HasStart);
  Turns turns;
  // In one pass, so that a span is still in the cache when it is read again.
  passes.share(spans, [&](std::size_t) {
    Turns::Ticket ticket(turns);
    const std::size_t k = ticket.number();
    Slot<T> total, carry;
    if (k + 1 < spans) total.set(scan.total_of_span(k * span, span));
    if (!ticket.wait()) return;
    if (HasStart || k != 0) carry.set(tree.carry().value);
    if (k + 1 < spans) tree.add(k, total, scan.combine);
    ticket.pass();
    scan.walk(k * span, at_most(count - k * span, span), carry, HasStart || k != 0);
  });
}

/// `totals` has room for this level's runs, and for those of all levels above.
template <bool HasStart, class T, bool IsInclusive, class Input, class Output, class Combine, std::size_t Run>
void scan_level(const Passes& passes, const Scan<T, IsInclusive, Input, Output, Combine, Run>& scan,
                std::size_t count, Slot<T>& start, Slot<T>* totals) {
  const std::size_t runs = divide_up(count, Run);
  // Nothing needs the last run's total. At the top that run is the only one, and its slot is its carry.
  passes.launch(HasStart ? runs : runs - 1, [scan, runs, &start, totals](std::size_t run) {
    if (!HasStart || run + 1 < runs) return totals[run].set(scan.total_of_run(run * Run));
    totals[run].set(start.value);
  });
  if (runs > 1) {
    const ScanOfTotals<T, Combine> above{{totals}, {totals}, scan.combine};
    detail::scan_level<HasStart>(passes, above, runs, start, totals + round_up(runs, scan_width));
  }
  passes.launch(runs, [scan, count, totals](std::size_t run) {
    const std::size_t first = run * Run;
    if (first + Run <= count) return scan.write(first, Run, totals[run], HasStart || run != 0);
    scan.write(first, at_most(count - first, Run), totals[run], HasStart || run != 0);
  });
}

template <bool HasStart, class T, bool IsInclusive, class Input, class Output, class Combine, std::size_t Run>
void scan_in_items(const Passes& passes, const Scan<T, IsInclusive, Input, Output, Combine, Run>& scan,
                   std::size_t count, Slot<T>& start) {
  std::size_t room = scan_width;
  for (std::size_t runs = divide_up(count, Run); runs > 1; runs = divide_up(runs, scan_width))
    room += round_up(runs, scan_width);
  const Scratch<T> totals(room, false);
  detail::scan_level<HasStart>(passes, scan, count, start, totals.slots());
}

template <class T, bool IsInclusive, bool HasStart, class In, class Out, class Combine>
bool try_scan_on_card(const Passes& passes, In first, std::size_t count, Out result, Slot<T>& start,
                      Combine& combine) {
  if constexpr (fits_tile<T> && fits_tile<ValueOf<In>>) {
    Carry<T> carry{{}, HasStart};
    if (HasStart) carry.room.set(start.value);
    return detail::try_on_card(passes, detail::address_behind(first), [&](Card& card) {
      return detail::scan_on_card<IsInclusive>(card, first, count, result, carry, combine);
    });
  } else {
    return false;
  }
}

template <class T, bool IsInclusive, bool HasStart, class In, class Out, class Combine>
Out scan_range(In first, In last, Out result, Slot<T>& start, Combine& combine, const Options& options) {
  const std::size_t count = detail::length_of(first, last);
  if (count == 0) return result;
  constexpr std::size_t run = scan_cell<T, ValueOf<In>> <= 32 ? scan_depth<T, ValueOf<In>> : scan_width;
  const Scan<T, IsInclusive, Elements<In>, Elements<Out>, Combine, run> scan{{first}, {result}, combine};
  if (ferry_inside_item()) {
    scan.walk(0, count, start, HasStart);
  } else {
    const Passes passes(options);
    if constexpr (is_packed<Out>) {
      passes.alone([&] { scan.walk(0, count, start, HasStart); });
    } else if (!detail::try_scan_on_card<T, IsInclusive, HasStart>(passes, first, count, result, start,
                                                                   combine)) {
      passes.cores() != 0 ? detail::scan_on_cores<HasStart>(passes, scan, count, start)
                          : detail::scan_in_items<HasStart>(passes, scan, count, start);
    }
  }
  return result + static_cast<typename std::iterator_traits<Out>::difference_type>(count);
}

}  // namespace detail

/// As std::inclusive_scan. `combine` must be associative, and need not be commutative. `result` may be
/// `first`.
template <class In, class Out, class Combine, class T>
Out inclusive_scan(In first, In last, Out result, Combine combine, T initial, const Options& options = {}) {
  detail::Slot<T> start;
  start.set(std::move(initial));
  return detail::scan_range<T, true, true>(first, last, result, start, combine, options);
}

template <class In, class Out, class Combine>
Out inclusive_scan(In first, In last, Out result, Combine combine, const Options& options = {}) {
  detail::Slot<detail::ValueOf<In>> none;
  return detail::scan_range<detail::ValueOf<In>, true, false>(first, last, result, none, combine, options);
}

template <class In, class Out>
Out inclusive_scan(In first, In last, Out result, const Options& options = {}) {
  return ferry::inclusive_scan(first, last, result, std::plus<>(), options);
}

/// As std::exclusive_scan, on the same terms.
template <class In, class Out, class T, class Combine>
Out exclusive_scan(In first, In last, Out result, T initial, Combine combine, const Options& options = {}) {
  detail::Slot<T> start;
  start.set(std::move(initial));
  return detail::scan_range<T, false, true>(first, last, result, start, combine, options);
}

template <class In, class Out, class T>
Out exclusive_scan(In first, In last, Out result, T initial, const Options& options = {}) {
  return ferry::exclusive_scan(first, last, result, std::move(initial), std::plus<>(), options);
}

}  // namespace ferry
