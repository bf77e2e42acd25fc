// The standard algorithms that choose elements and move them together. ferry's filter lists the chosen
// indices, and then an item fetches each one's element.
#pragma once

#include <algorithm>

#include "ferry/copy_if.hpp"
#include "ferry/execution/call_site.hpp"
#include "ferry/execution/searches.hpp"

namespace ferry::detail::par {

struct Itself {
  std::size_t operator()(std::size_t index) const { return index; }
};

/// Returns how many pass. Given the elements, ferry's filter would test copies, and some tests use addresses.
template <class In, class Output, class Test>
std::size_t filter_indices(const Range<In>& in, Output output, Test test) {
  const auto all = par::computed_from<std::size_t>(in, Itself());
  const auto passes = [test, limit = Limit(in.size - 1)](std::size_t index) { return test(limit(index)); };
  return ferry::copy_if(all, all + in.size, output, passes) - output;
}

/// A list of indices of a range.
class Choice {
 public:
  Choice(const Passes& passes, std::size_t count) : count_(count), indices_(count, passes.cores() != 0) {}

  /// Adds those that pass, in order.
  template <class Source, class Test>
  void add(const Range<Source>& source, Test test) {
    const auto entry = [list = indices_.slots(), first = size_, limit = Limit(count_ - 1)](
                           std::size_t k) -> std::size_t& { return list[limit(first + k)].value; };
    size_ += par::filter_indices(source, par::computed_from<std::size_t>(source, entry), test);
  }

  std::size_t size() const { return size_; }

  /// Gives an item the index at `first + k` of the list.
  auto from(std::size_t first) const {
    return [list = indices_.slots() + first, limit = Limit(count_ - 1)](std::size_t k) {
      return limit(list[k].value);
    };
  }

 private:
  std::size_t count_;
  Scratch<std::size_t> indices_;
  std::size_t size_ = 0;
};

/// Moves element `source(k)` to `first + k` for each k below `count`, through a temporary.
template <class Iterator, class Source>
void rearrange(const Passes& passes, const Range<Iterator>& range, std::size_t first, std::size_t count,
               Source source) {
  const Scratch<ValueOf<Iterator>> moved(count, passes.cores() != 0);
  passes.visit(count, [at = range.at, source, slots = moved.slots()](std::size_t k) {
    slots[k].set(std::move(*at(source(k))));
  });
  passes.visit(count, [at = range.at, first, slots = moved.slots()](std::size_t k) {
    *at(first + k) = std::move(slots[k].value);
  });
}

template <class In, class Out, class Source>
Out gather(const Passes& passes, const Range<In>& in, Out result, std::size_t count, Source source) {
  const Range out(result, count);
  passes.visit(count, [from = in.at, to = out.at, source](std::size_t k) { *to(k) = *from(source(k)); });
  return out.end();
}

template <class Iterator, class Test>
Iterator keep_where(const Range<Iterator>& range, Test test) {
  const Passes passes = open_passes();
  Choice kept(passes, range.size);
  kept.add(range, test);
  if (kept.size() != range.size) par::rearrange(passes, range, 0, kept.size(), kept.from(0));
  return range.at(kept.size());
}

/// Assigning an index to it copies that element.
template <class From, class Out>
struct Fetcher {
  void operator=(std::size_t index) const { *Out(to) = *from(index); }

  From from;
  Out to;
};

template <class In, class Out, class Test>
Out copy_where(const Range<In>& in, Out result, Test test) {
  if constexpr (is_linked<Out>) {
    const Passes passes = open_passes();
    Choice kept(passes, in.size);
    kept.add(in, test);
    return par::gather(passes, in, result, kept.size(), kept.from(0));
  } else {
    const Offsets<Out> to{result};
    const auto fetchers =
        par::computed_from<std::size_t>(in, [from = Bounded(in.at, in.size), to](std::size_t place) {
          return Fetcher<decltype(from), Out>{from, to(place)};
        });
    return to(par::filter_indices(in, fetchers, test));
  }
}

/// Lists the elements that pass and then the others, and returns how many pass. It tests each once.
template <class In, class Test>
std::size_t list_both_sides(const Passes& passes, const Range<In>& in, Test& test, Choice& order) {
  const Scratch<bool> scratch(in.size, passes.cores() != 0);
  Room<bool>* const marks = scratch.slots();
  passes.visit(in.size, [marks, passes_test = par::of_element(in, test)](std::size_t k) {
    marks[k].set(passes_test(k));
  });
  const auto side = [marks](bool wanted) {
    return [marks, wanted](std::size_t k) { return marks[k].value == wanted; };
  };
  order.add(in, side(true));
  const std::size_t passing = order.size();
  order.add(in, side(false));
  return passing;
}

/// How far the output will reach is not known yet.
template <class In, class Out>
bool starts_within(const Range<In>& in, Out result) {
  const std::uintptr_t start = par::address_at(result);
  return par::address_at(in.at(0)) <= start && start < par::address_at(in.end());
}

template <class In, class Out, class Test>
Out copy_if(In first, In last, Out result, Test test) {
  const Range in(first, last);
  if (par::starts_within(in, result)) {
    stay_in_order(overlap_reason);
    return std::copy_if(first, last, result, std::move(test));
  }
  return par::copy_where(in, result, par::of_element(in, test));
}

template <class In, class Out, class Test>
Out remove_copy_if(In first, In last, Out result, Test test) {
  return par::copy_if(first, last, result, par::negated(test));
}

template <class In, class Out, class T>
Out remove_copy(In first, In last, Out result, const T& value) {
  return par::remove_copy_if(first, last, result, par::equal_to_value(value));
}

template <class Iterator, class Test>
Iterator remove_if(Iterator first, Iterator last, Test test) {
  const Range range(first, last);
  auto stays = par::negated(test);
  return par::keep_where(range, par::of_element(range, stays));
}

template <class Iterator, class T>
Iterator remove(Iterator first, Iterator last, const T& value) {
  return par::remove_if(first, last, par::equal_to_value(value));
}

template <class In, class Equal>
auto starts_run(const Range<In>& in, Equal& equal) {
  return [at = in.at, limit = Limit(in.size - 1), &equal](std::size_t index) {
    return index == 0 || !equal(*at(limit(index - 1)), *at(index));
  };
}

template <class Iterator, class Equal = std::equal_to<>>
Iterator unique(Iterator first, Iterator last, Equal equal = {}) {
  const Range range(first, last);
  return par::keep_where(range, par::starts_run(range, equal));
}

template <class In, class Out, class Equal = std::equal_to<>>
Out unique_copy(In first, In last, Out result, Equal equal = {}) {
  const Range in(first, last);
  if (!par::starts_within(in, result)) return par::copy_where(in, result, par::starts_run(in, equal));
  stay_in_order(overlap_reason);
  return std::unique_copy(first, last, result, std::move(equal));
}

template <class In, class Passing, class Failing, class Test>
std::pair<Passing, Failing> partition_copy(In first, In last, Passing passing, Failing failing, Test test) {
  const Range in(first, last);
  if (par::starts_within(in, passing) || par::starts_within(in, failing)) {
    stay_in_order(overlap_reason);
    return std::partition_copy(first, last, passing, failing, std::move(test));
  }
  const Passes passes = open_passes();
  Choice order(passes, in.size);
  const std::size_t border = par::list_both_sides(passes, in, test, order);
  return {par::gather(passes, in, passing, border, order.from(0)),
          par::gather(passes, in, failing, in.size - border, order.from(border))};
}

template <class Iterator, class Test>
Iterator stable_partition(Iterator first, Iterator last, Test test) {
  const Range range(first, last);
  const Passes passes = open_passes();
  Choice order(passes, range.size);
  const std::size_t border = par::list_both_sides(passes, range, test, order);
  par::rearrange(passes, range, 0, range.size, order.from(0));
  return range.at(border);
}

template <class Iterator, class Test>
Iterator partition(Iterator first, Iterator last, Test test) {
  return par::stable_partition(first, last, std::move(test));
}

template <class Iterator>
Iterator rotate(Iterator first, Iterator middle, Iterator last) {
  if (first == middle) return last;
  if (middle == last) return first;
  const Range range(first, last);
  const std::size_t front = Range(first, middle).size, back = range.size - front;
  par::rearrange(open_passes(), range, 0, range.size,
                 [front, back, limit = Limit(range.size - 1)](std::size_t k) {
                   return limit(k < back ? k + front : k - back);
                 });
  return range.at(back);
}

template <class Iterator, class Size>
Iterator shift_left(Iterator first, Iterator last, Size size) {
  const Range range(first, last);
  const std::size_t shift = at_most(par::count_of(size), range.size);
  if (shift != 0)
    par::rearrange(open_passes(), range, 0, range.size - shift, [shift](std::size_t k) { return k + shift; });
  return range.at(range.size - shift);
}

template <class Iterator, class Size>
Iterator shift_right(Iterator first, Iterator last, Size size) {
  const Range range(first, last);
  const std::size_t shift = at_most(par::count_of(size), range.size);
  if (shift != 0)
    par::rearrange(open_passes(), range, shift, range.size - shift, [](std::size_t k) { return k; });
  return range.at(shift);
}

}  // namespace ferry::detail::par
