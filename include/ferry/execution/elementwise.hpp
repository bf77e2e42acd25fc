// The standard algorithms that are one loop, with an item for each element.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>

#include "ferry/execution/call_site.hpp"
#include "ferry/execution/ranges.hpp"

namespace ferry::detail::par {

/// If neighbours share a word, an item takes a word's worth, and every other one waits for a second launch.
template <bool SharesWords, class Body>
void each(std::size_t count, Body body) {
  if constexpr (SharesWords) {
    constexpr std::size_t span = 64;
    for (std::size_t start = 0; start <= span && start < count; start += span) {
      par::each<false>(divide_up(count - start, 2 * span), [body, start, count](std::size_t item) {
        const std::size_t first = start + 2 * span * item;
        for (std::size_t index = first; index < at_most(first + span, count); ++index) body(index);
      });
    }
  } else {
    detail::launch({count, call_with_index<Body>, &body}, from_environment);
  }
}

/// Calls `change(iterator)` for each element.
template <class Iterator, class Change>
Iterator change_each(const Range<Iterator>& range, Change change) {
  par::each<is_proxy<Iterator>>(range.size,
                                [at = range.at, change](std::size_t index) { change(at(index)); });
  return range.end();
}

/// Calls `write(from, to)` with each pair of iterators.
template <class In, class Out, class Write>
Out write_each(const Range<In>& in, Out result, Write write) {
  const Range out(result, in.size);
  const auto body = [from = in.at, to = out.at, write](std::size_t index) { write(from(index), to(index)); };
  if (par::is_shifted(in, out)) {
    stay_in_order(overlap_reason);
    for (std::size_t index = 0; index < in.size; ++index) body(index);
  } else {
    par::each<is_proxy<Out>>(in.size, body);
  }
  return out.end();
}

template <class In, class Function>
In apply_to_each(const Range<In>& in, Function& function) {
  par::each<holds_bits<ReferenceOf<In>>>(in.size, [at = in.at, &function](std::size_t index) {
    static_cast<void>(par::own<In>(function)(*at(index)));
  });
  return in.end();
}

template <class In, class Function>
void for_each(In first, In last, Function function) {
  par::apply_to_each(Range(first, last), function);
}

template <class In, class Size, class Function>
In for_each_n(In first, Size size, Function function) {
  return par::apply_to_each(Range(first, par::count_of(size)), function);
}

template <class In, class Out, class Function>
Out transform(In first, In last, Out result, Function function) {
  return par::write_each(Range(first, last), result,
                         [&function](In from, Out to) { *to = par::own<In>(function)(*from); });
}

template <class In, class Other, class Out, class Function>
Out transform(In first, In last, Other second, Out result, Function function) {
  const Range in(first, last);
  const Range other(second, in.size);
  const Range out(result, in.size);
  if (par::is_shifted(in, out) || par::is_shifted(other, out)) {
    stay_in_order(overlap_reason);
    return std::transform(first, last, second, result, std::move(function));
  }
  par::each<is_proxy<Out>>(in.size,
                           [left = in.at, right = other.at, to = out.at, &function](std::size_t index) {
                             *to(index) = par::own<In, Other>(function)(*left(index), *right(index));
                           });
  return out.end();
}

template <class In, class Out, class Subtract = std::minus<>>
Out adjacent_difference(In first, In last, Out result, Subtract subtract = {}) {
  const Range in(first, last);
  const Range out(result, in.size);
  if (par::overlap(in, out)) {
    stay_in_order(overlap_reason);
    return std::adjacent_difference(first, last, result, std::move(subtract));
  }
  par::each<is_proxy<Out>>(
      in.size, [from = in.at, to = out.at, limit = Limit(in.size - 1), &subtract](std::size_t index) {
        if (index == 0) {
          *to(index) = *from(index);
        } else {
          *to(index) = subtract(*from(index), *from(limit(index - 1)));
        }
      });
  return out.end();
}

/// std::copy treats plain data as memmove does, and programs rely on it.
template <class In, class Out>
Out copy_range(const Range<In>& in, Out result) {
  if constexpr (is_contiguous<In> && is_contiguous<Out>) {
    if (par::is_shifted(in, Range(result, in.size))) {
      stay_in_order(overlap_reason);
      return std::copy(in.at(0), in.end(), result);
    }
  }
  return par::write_each(in, result, [](In from, Out to) { *to = *from; });
}

template <class In, class Out>
Out copy(In first, In last, Out result) {
  return par::copy_range(Range(first, last), result);
}

template <class In, class Size, class Out>
Out copy_n(In first, Size size, Out result) {
  return par::copy_range(Range(first, par::count_of(size)), result);
}

template <class In, class Out>
Out move(In first, In last, Out result) {
  if constexpr (std::is_trivial_v<ValueOf<In>> && std::is_copy_assignable_v<ValueOf<In>> &&
                std::is_same_v<ValueOf<In>, ValueOf<Out>>) {
    return par::copy(first, last, result);
  } else {
    return par::write_each(Range(first, last), result, [](In from, Out to) { *to = std::move(*from); });
  }
}

template <class In, class Other>
Other swap_ranges(In first, In last, Other second) {
  const Range in(first, last);
  const Range other(second, in.size);
  par::each<is_proxy<In> || is_proxy<Other>>(in.size, [left = in.at, right = other.at](std::size_t index) {
    std::iter_swap(left(index), right(index));
  });
  return other.end();
}

template <class Iterator>
void reverse(Iterator first, Iterator last) {
  const Range range(first, last);
  par::each<false>(range.size / 2, [at = range.at, back = range.size - 1](std::size_t index) {
    std::iter_swap(at(index), at(back - index));
  });
}

template <class In, class Out>
Out reverse_copy(In first, In last, Out result) {
  const Range in(first, last);
  const Range out(result, in.size);
  par::each<is_proxy<Out>>(in.size, [from = in.at, to = out.at, back = in.size - 1](std::size_t index) {
    *to(index) = *from(back - index);
  });
  return out.end();
}

template <class In, class Out>
Out rotate_copy(In first, In middle, In last, Out result) {
  return par::copy(first, middle, par::copy(middle, last, result));
}

template <class Out, class T>
Out fill_range(const Range<Out>& out, const T& value) {
  return par::change_each(out, [held = Held<T>{value}](Out to) { *to = held.value; });
}

template <class Out, class T>
void fill(Out first, Out last, const T& value) {
  par::fill_range(Range(first, last), value);
}

template <class Out, class Size, class T>
Out fill_n(Out first, Size size, const T& value) {
  return par::fill_range(Range(first, par::count_of(size)), value);
}

template <class Out, class Generator>
Out generate_range(const Range<Out>& out, Generator& generator) {
  if constexpr (std::is_invocable_v<const Generator&> || std::is_empty_v<Generator>) {
    return par::change_each(out, [&generator](Out to) { *to = generator(); });
  } else {
    stay_in_order(
        "its generator can change itself; compute each element from its index, with std::transform");
    std::generate(out.at(0), out.end(), std::move(generator));
    return out.end();
  }
}

template <class Out, class Generator>
void generate(Out first, Out last, Generator generator) {
  par::generate_range(Range(first, last), generator);
}

template <class Out, class Size, class Generator>
Out generate_n(Out first, Size size, Generator generator) {
  return par::generate_range(Range(first, par::count_of(size)), generator);
}

template <class Iterator, class Test, class T>
void replace_if(Iterator first, Iterator last, Test test, const T& value) {
  par::change_each(Range(first, last), [&test, held = Held<T>{value}](Iterator place) {
    if (test(*place)) *place = held.value;
  });
}

template <class Iterator, class T>
void replace(Iterator first, Iterator last, const T& old, const T& value) {
  par::replace_if(first, last, par::equal_to_value(old), value);
}

template <class In, class Out, class Test, class T>
Out replace_copy_if(In first, In last, Out result, Test test, const T& value) {
  return par::write_each(Range(first, last), result, [&test, held = Held<T>{value}](In from, Out to) {
    if (test(*from)) {
      *to = held.value;
    } else {
      *to = *from;
    }
  });
}

template <class In, class Out, class T>
Out replace_copy(In first, In last, Out result, const T& old, const T& value) {
  return par::replace_copy_if(first, last, result, par::equal_to_value(old), value);
}

}  // namespace ferry::detail::par
