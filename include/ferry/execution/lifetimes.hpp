// The standard algorithms that construct and destroy elements.
#pragma once

#include <memory>

#include "ferry/execution/elementwise.hpp"

namespace ferry::detail::par {

template <class Out, class... Arguments>
void construct(Out place, Arguments&&... arguments) {
  ::new (detail::erase_type(*place)) ValueOf<Out>(std::forward<Arguments>(arguments)...);
}

template <class In, class Out>
Out construct_copies(const Range<In>& in, Out result) {
  return par::write_each(in, result, [](In from, Out to) { par::construct(to, *from); });
}

template <class In, class Out>
Out construct_moved(const Range<In>& in, Out result) {
  return par::write_each(in, result, [](In from, Out to) { par::construct(to, std::move(*from)); });
}

template <class In, class Out>
Out uninitialized_copy(In first, In last, Out result) {
  return par::construct_copies(Range(first, last), result);
}

template <class In, class Size, class Out>
Out uninitialized_copy_n(In first, Size size, Out result) {
  return par::construct_copies(Range(first, par::count_of(size)), result);
}

template <class In, class Out>
Out uninitialized_move(In first, In last, Out result) {
  return par::construct_moved(Range(first, last), result);
}

template <class In, class Size, class Out>
std::pair<In, Out> uninitialized_move_n(In first, Size size, Out result) {
  const Range in(first, par::count_of(size));
  return {in.end(), par::construct_moved(in, result)};
}

template <class Out, class T>
Out construct_equal(const Range<Out>& out, const T& value) {
  return par::change_each(out, [held = Held<T>{value}](Out to) { par::construct(to, held.value); });
}

template <class Out, class T>
void uninitialized_fill(Out first, Out last, const T& value) {
  par::construct_equal(Range(first, last), value);
}

template <class Out, class Size, class T>
Out uninitialized_fill_n(Out first, Size size, const T& value) {
  return par::construct_equal(Range(first, par::count_of(size)), value);
}

template <class Out>
Out construct_zeroed(const Range<Out>& out) {
  return par::change_each(out, [](Out to) { par::construct(to); });
}

template <class Out>
void uninitialized_value_construct(Out first, Out last) {
  par::construct_zeroed(Range(first, last));
}

template <class Out, class Size>
Out uninitialized_value_construct_n(Out first, Size size) {
  return par::construct_zeroed(Range(first, par::count_of(size)));
}

template <class Out>
Out construct_default(const Range<Out>& out) {
  if constexpr (std::is_trivially_default_constructible_v<ValueOf<Out>>) {
    return out.end();
  } else {
    return par::change_each(out, [](Out to) { ::new (detail::erase_type(*to)) ValueOf<Out>; });
  }
}

template <class Out>
void uninitialized_default_construct(Out first, Out last) {
  par::construct_default(Range(first, last));
}

template <class Out, class Size>
Out uninitialized_default_construct_n(Out first, Size size) {
  return par::construct_default(Range(first, par::count_of(size)));
}

template <class Iterator>
Iterator destroy_range(const Range<Iterator>& range) {
  if constexpr (std::is_trivially_destructible_v<ValueOf<Iterator>>) {
    return range.end();
  } else {
    return par::change_each(range, [](Iterator place) { std::destroy_at(std::addressof(*place)); });
  }
}

template <class Iterator>
void destroy(Iterator first, Iterator last) {
  par::destroy_range(Range(first, last));
}

template <class Iterator, class Size>
Iterator destroy_n(Iterator first, Size size) {
  return par::destroy_range(Range(first, par::count_of(size)));
}

}  // namespace ferry::detail::par
