// Gives an item the iterator for its index, whatever kind of iterator the program passed.
//
// Items write `*at(index)` within the expression that uses the element, since some counting iterators return
// a reference into themselves.
#pragma once

#include <cstdint>
#include <iterator>
#include <tuple>
#include <vector>

#include "ferry/detail/passes.hpp"

namespace ferry::detail::par {

enum class Reach { not_an_iterator, single_pass, linked, indexed };

template <class Argument, class = void>
struct CategoryOf {
  using Type = void;
};
template <class Argument>
struct CategoryOf<Argument, std::void_t<typename std::iterator_traits<Argument>::iterator_category>> {
  using Type = typename std::iterator_traits<Argument>::iterator_category;
};

template <class Argument>
constexpr Reach find_reach() {
  if constexpr (std::is_pointer_v<Argument>) {
    return Reach::indexed;
  } else if constexpr (std::is_void_v<typename CategoryOf<Argument>::Type>) {
    return Reach::not_an_iterator;
  } else {
    using Category = typename CategoryOf<Argument>::Type;
    if (std::is_convertible_v<Category, std::random_access_iterator_tag>) return Reach::indexed;
    return std::is_convertible_v<Category, std::forward_iterator_tag> ? Reach::linked : Reach::single_pass;
  }
}

template <class Argument>
inline constexpr bool is_single_pass = find_reach<Argument>() == Reach::single_pass;
template <class Argument>
inline constexpr bool is_linked = find_reach<Argument>() == Reach::linked;

template <class Iterator>
using ReferenceOf = decltype(*std::declval<Iterator&>());

template <class Reference>
inline constexpr bool holds_bits = std::is_same_v<Reference, std::vector<bool>::reference>;
template <class... References>
inline constexpr bool holds_bits<std::tuple<References...>> = (holds_bits<References> || ...);
template <class First, class Second>
inline constexpr bool holds_bits<std::pair<First, Second>> = holds_bits<First> || holds_bits<Second>;

template <class Reference>
inline constexpr bool is_zipped = false;
template <class... References>
inline constexpr bool is_zipped<std::tuple<References...>> = true;
template <class First, class Second>
inline constexpr bool is_zipped<std::pair<First, Second>> = true;

template <class Argument>
constexpr bool find_proxy() {
  if constexpr (std::is_pointer_v<Argument> || find_reach<Argument>() < Reach::linked) {
    return false;
  } else {
    using Reference = std::remove_cv_t<ReferenceOf<Argument>>;
    return holds_bits<Reference> || (std::is_class_v<Reference> && !is_zipped<Reference> &&
                                     !std::is_same_v<Reference, std::remove_cv_t<ValueOf<Argument>>>);
  }
}

/// Writing one element may rewrite its neighbours.
template <class Argument>
inline constexpr bool is_proxy = find_proxy<Argument>();

template <class Iterator>
inline constexpr bool is_contiguous = std::is_pointer_v<Iterator>;
template <class T, class Container>
inline constexpr bool is_contiguous<__gnu_cxx::__normal_iterator<T*, Container>> = true;

/// 0 if it is not known.
template <class Iterator>
std::uintptr_t address_at([[maybe_unused]] Iterator place) {
  if constexpr (std::is_pointer_v<Iterator>) {
    return reinterpret_cast<std::uintptr_t>(place);
  } else if constexpr (is_contiguous<Iterator>) {
    return par::address_at(place.base());
  } else {
    return 0;
  }
}

template <class Iterator>
struct Offsets {
  Iterator operator()(std::size_t index) const {
    return Iterator(first) + static_cast<typename std::iterator_traits<Iterator>::difference_type>(index);
  }

  Iterator first;
};

template <class Iterator>
struct Listed {
  Iterator operator()(std::size_t index) const { return table[index]; }

  const Iterator* table;
};

/// For indices that a GPU could not bound by itself.
template <class At>
struct Bounded {
  Bounded(At at, std::size_t size) : at(at), limit(size == 0 ? 0 : size - 1) {}
  auto operator()(std::size_t index) const { return at(limit(index)); }

  At at;
  Limit limit;
};

/// `at` is for items to copy.
template <class Iterator, bool IsLinked = is_linked<Iterator>>
struct Range {
  Range(Iterator first, std::size_t count) : at{first}, size(count) { check_count(size); }
  Range(Iterator first, Iterator last) : Range(first, static_cast<std::size_t>(last - first)) {}

  Iterator end() const { return at(size); }

  Offsets<Iterator> at;
  std::size_t size;
};

/// The host walks it once, and lists its iterators.
template <class Iterator>
struct Range<Iterator, true> {
  Range(Iterator first, std::size_t count) {
    table.reserve(count + 1);
    for (; table.size() < count; ++first) table.push_back(first);
    finish(first);
  }
  Range(Iterator first, Iterator last) {
    for (; first != last; ++first) table.push_back(first);
    finish(first);
  }
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;

  Iterator end() const { return table.back(); }

  std::vector<Iterator> table;
  Listed<Iterator> at{};
  std::size_t size = 0;

 private:
  void finish(Iterator last) {
    size = table.size();
    table.push_back(last);
    at.table = table.data();
  }
};

template <class Iterator, class End>
Range(Iterator, End) -> Range<Iterator>;

/// For the algorithms whose names end in _n.
template <class Size>
std::size_t count_of(Size size) {
  const auto count = static_cast<long long>(size);
  return count > 0 ? static_cast<std::size_t>(count) : 0;
}

/// The standard forbids it, but the sequential form would give what the program meant.
template <class In, class Out>
bool overlap([[maybe_unused]] const Range<In>& in, [[maybe_unused]] const Range<Out>& out) {
  if constexpr (is_contiguous<In> && is_contiguous<Out>) {
    return par::address_at(in.at(0)) < par::address_at(out.end()) &&
           par::address_at(out.at(0)) < par::address_at(in.end());
  } else {
    return false;
  }
}

/// They overlap, and are not the same elements.
template <class In, class Out>
bool is_shifted(const Range<In>& in, const Range<Out>& out) {
  return par::overlap(in, out) && (par::address_at(in.at(0)) != par::address_at(out.at(0)) ||
                                   par::address_at(in.end()) != par::address_at(out.end()));
}

inline constexpr const char* overlap_reason =
    "its output overlaps its input, which a parallel policy forbids";

inline constexpr Options from_environment{};

inline bool is_gpu_named() { return cores_unless_named({}, 0) == 0; }

inline Passes open_passes() { return {from_environment, cores_for_launch({}, 0)}; }

/// As much of an iterator as ferry's sort, scan and filter need. Its elements are `get(position)` and so on.
template <class T, class Get>
struct Indexed : Backed {
  // NOLINTBEGIN(readability-identifier-naming)
  using iterator_category = std::random_access_iterator_tag;
  using value_type = T;
  using difference_type = std::ptrdiff_t;
  using reference = std::invoke_result_t<const Get&, std::size_t>;
  using pointer = void;
  // NOLINTEND(readability-identifier-naming)

  reference operator[](difference_type index) const { return get(position + index); }
  reference operator*() const { return get(position); }
  Indexed operator+(difference_type offset) const { return {{backing}, get, position + offset}; }
  difference_type operator-(const Indexed& other) const { return position - other.position; }

  Get get;
  std::size_t position;
};

template <class T, class Get, class Source>
Indexed<T, Get> computed_from(const Range<Source>& source, Get get) {
  return {{reinterpret_cast<const void*>(par::address_at(source.at(0)))}, get, 0};
}

/// For elements that can be written, which no iterator keeps within itself.
template <class Iterator>
auto elements_of(const Range<Iterator>& range) {
  return par::computed_from<ValueOf<Iterator>>(
      range, [at = range.at](std::size_t index) -> decltype(auto) { return *at(index); });
}

template <class T>
auto values_in(Slot<T>* slots) {
  const auto get = [slots](std::size_t index) -> T& { return slots[index].value; };
  return Indexed<T, decltype(get)>{{slots}, get, 0};
}

template <class T>
inline constexpr bool is_cheap_to_copy =
    is_plain_data<T> && std::is_copy_constructible_v<T> && sizeof(T) <= 64;

/// A value for items to capture. It is a copy if that is cheap, since it may be one of the range's elements.
template <class T, class = void>
struct Held {
  const T& value;
};
template <class T>
struct Held<T, std::enable_if_t<is_cheap_to_copy<T>>> {
  T value;
};

template <class T>
auto equal_to_value(const T& value) {
  return [held = Held<T>{value}](auto&& element) { return static_cast<bool>(element == held.value); };
}

template <class Test>
auto negated(Test& test) {
  return [&test](auto&& element) { return !test(std::forward<decltype(element)>(element)); };
}

/// A small function object that may change itself gives each call a copy, so that calls do not race on it.
template <class... Iterators, class Function>
decltype(auto) own(Function& function) {
  if constexpr (is_cheap_to_copy<Function> &&
                !std::is_invocable_v<const Function&, ReferenceOf<Iterators>...>) {
    return Function(function);
  } else {
    return static_cast<Function&>(function);
  }
}

}  // namespace ferry::detail::par
