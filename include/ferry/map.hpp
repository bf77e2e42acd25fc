#pragma once

#include <cstddef>
#include <iterator>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "ferry/bind.hpp"
#include "ferry/error.hpp"
#include "ferry/for_each.hpp"
#include "ferry/module.hpp"

namespace ferry {
namespace detail {

template <class T, class = void>
inline constexpr bool is_array = false;
template <class T>
inline constexpr bool
    is_array<T, std::void_t<decltype(std::size(std::declval<T&>()), std::begin(std::declval<T&>())[0])>> =
        true;

template <class T, class = void>
inline constexpr bool is_contiguous = false;
template <class T>
inline constexpr bool is_contiguous<T, std::void_t<decltype(std::data(std::declval<T&>()))>> = true;

/// An input that is the same for every item, even if it is an array.
template <class T>
struct Constant {
  const T& value;
};

template <class T>
inline constexpr bool is_constant = false;
template <class T>
inline constexpr bool is_constant<Constant<T>> = true;

template <class Input>
decltype(auto) element_of(Input& input, std::size_t index) {
  if constexpr (is_constant<std::remove_const_t<Input>>) {
    return input.value;
  } else if constexpr (is_array<Input>) {
    return std::begin(input)[index];
  } else {
    return input;
  }
}

template <class... Inputs>
std::size_t common_size(const Inputs&... inputs) {
  static_assert((is_array<const Inputs> || ...), "ferry::map needs at least one array");
  std::optional<std::size_t> common;
  const auto note = [&](const auto& input) {
    if constexpr (is_array<std::remove_reference_t<decltype(input)>>) {
      const std::size_t size = std::size(input);
      if (common.value_or(size) != size) {
        throw Error(Cause::usage, "ferry::map was given arrays of " + std::to_string(*common) + " and " +
                                      std::to_string(size) + " elements");
      }
      common = size;
    }
  };
  (note(inputs), ...);
  return *common;
}

/// Gives `fill` an array of results, and returns them. std::vector<bool> is no array: its items share words.
template <class Result, class Fill>
auto collect(std::size_t count, Fill fill) {
  if constexpr (std::is_void_v<Result>) {
    fill(static_cast<void*>(nullptr));
  } else if constexpr (std::is_same_v<Result, bool>) {
    const auto flags = std::make_unique<bool[]>(count);
    fill(flags.get());
    return std::vector<bool>(flags.get(), flags.get() + count);
  } else {
    std::vector<Result> results(count);
    fill(results.data());
    return results;
  }
}

template <class Result, class Compute>
void fill_each(std::size_t count, Result* results, const Options& options, Compute compute) {
  ferry::for_each(
      count,
      [&](std::size_t index) {
        if constexpr (std::is_void_v<Result>) {
          static_cast<void>(results);
          compute(index);
        } else {
          results[index] = compute(index);
        }
      },
      options);
}

/// An element as a parameter takes it: a pointer parameter is given the element's address.
template <class Parameter, class Element>
decltype(auto) as_argument(Element&& element) {
  if constexpr (std::is_pointer_v<Parameter> && !std::is_convertible_v<Element, Parameter>) {
    return std::addressof(element);
  } else {
    return std::forward<Element>(element);
  }
}

/// One input of a loaded function as a column, converted first if it is not an array of the parameter's type.
template <class Parameter>
class ColumnOf {
 public:
  template <class Input>
  ColumnOf(Input& input, std::size_t count, [[maybe_unused]] const Entry& entry) {
    using Given = decltype(element_of(input, 0));
    if constexpr (std::is_pointer_v<Parameter> && std::is_convertible_v<Given, Parameter>) {
      usable = !is_array<Input>;
      if (usable)
        column = {const_cast<void*>(static_cast<const void*>(element_of(input, 0))), 0, 1, Column::address};
    } else if constexpr (!std::is_trivially_copyable_v<Element> || (writable && !is_contiguous<Input>)) {
      usable = false;
    } else {
      using Object = std::remove_cv_t<std::remove_reference_t<Given>>;
      constexpr bool is_element = std::is_lvalue_reference_v<Given> && std::is_same_v<Object, Element>;
      column = {nullptr, sizeof(Element), alignof(Element),
                !is_array<Input>                                               ? Column::shared
                : writable && !std::is_const_v<std::remove_reference_t<Given>> ? Column::update
                                                                               : Column::read};
      if constexpr (is_element && is_contiguous<Input>) {
        column.data = const_cast<Element*>(std::data(input));
      } else if constexpr (is_element && !is_array<Input>) {
        column.data = const_cast<Element*>(std::addressof(element_of(input, 0)));
      } else {
        // A number of another type is converted in any call. Other objects would be passed themselves.
        constexpr bool stands_in =
            is_pointer && (is_element || !std::is_arithmetic_v<Object> || std::is_pointer_v<Parameter>);
        usable = !stands_in || (entry.takes_copies && !writable);
        const std::size_t size = !usable ? 0 : is_array<Input> ? count : 1;
        converted_.reserve(size);
        for (std::size_t index = 0; index < size; ++index) {
          converted_.push_back({static_cast<Element>(element_of(input, index))});
        }
        column.data = converted_.data();
      }
    }
  }

  static constexpr bool is_pointer = std::is_pointer_v<Parameter> || std::is_reference_v<Parameter>;

  Column column{};
  bool usable = true;

 private:
  using Element = std::conditional_t<has_size<Pointee<Parameter>>, Pointee<Parameter>, char>;
  static constexpr bool writable =
      std::is_pointer_v<Parameter>
          ? !std::is_const_v<std::remove_pointer_t<Parameter>>
          : std::is_lvalue_reference_v<Parameter> && !std::is_const_v<std::remove_reference_t<Parameter>>;
  struct Slot {
    Element value;
  };
  std::vector<Slot> converted_;
};

template <class Callable, class... Inputs>
auto map(const Options& options, Callable& callable, Inputs&... inputs) {
  using Result = std::decay_t<decltype(std::invoke(callable, element_of(inputs, 0)...))>;
  const std::size_t count = common_size(inputs...);
  return collect<Result>(count, [&](auto* results) {
    fill_each(count, results, options,
              [&](std::size_t index) { return std::invoke(callable, element_of(inputs, index)...); });
  });
}

/// A loaded function brings its own loop body, so this needs no IR from the calling program.
template <class Returned, class... Parameters, class... Inputs>
auto map(const Options& options, const Function<Returned(Parameters...)>& function, Inputs&... inputs) {
  static_assert(sizeof...(Parameters) == sizeof...(Inputs), "ferry::map needs one input for each parameter");
  using Result = std::decay_t<Returned>;
  const std::size_t count = common_size(inputs...);
  return collect<Result>(count, [&](auto* results) {
    const Entry& entry = function.entry();
    const auto run_on_columns = [&](const ColumnOf<Parameters>&... given) {
      if (entry.body == nullptr || !(given.usable && ...)) return false;
      constexpr Shape shape = shape_of<Result>();
      const Column columns[] = {given.column..., {results, shape.size, shape.alignment, Column::write}};
      constexpr bool is_pointer[] = {ColumnOf<Parameters>::is_pointer..., false};
      launch_entry(entry, count, columns, is_pointer, sizeof...(given) + (std::is_void_v<Result> ? 0 : 1),
                   options.device, options.threads, options.verbose);
      return true;
    };
    if (ferry_inside_item() || std::is_pointer_v<Result> ||
        !run_on_columns(ColumnOf<Parameters>(inputs, count, entry)...)) {
      fill_each(count, results, options, [&](std::size_t index) {
        return function(as_argument<Parameters>(element_of(inputs, index))...);
      });
    }
  });
}

template <class T>
struct Varying {
  T& input;
};

template <class T>
T& unwrap(const Varying<T>& varying) {
  return varying.input;
}
template <class T>
Constant<T> unwrap(const T& fixed) {
  return {fixed};
}

template <class Signature, class... Fixed, class... Inputs>
auto map(const Options& options, const Bound<Function<Signature>, Fixed...>& bound, Inputs&... inputs) {
  const auto map_function = [&](const Function<Signature>& function, const auto&... all) {
    return [&](auto&&... unwrapped) { return detail::map(options, function, unwrapped...); }(unwrap(all)...);
  };
  return
      [&](auto... varying) { return bound.substitute(map_function, varying...); }(Varying<Inputs>{inputs}...);
}

template <class Callable, class Arguments, std::size_t... Indices>
auto map_first(const Options& options, Callable& callable, Arguments arguments,
               std::index_sequence<Indices...> /*inputs*/) {
  return detail::map(options, callable, std::get<Indices>(arguments)...);
}

template <class T>
inline constexpr bool is_loaded = false;
template <class Signature>
inline constexpr bool is_loaded<Function<Signature>> = true;
template <class Signature, class... Fixed>
inline constexpr bool is_loaded<Bound<Function<Signature>, Fixed...>> = true;

}  // namespace detail

/// `map(f, xs, ys)` is the std::vector of `f(xs[i], ys[i])`, computed in parallel. An input that is not an
/// array is given to every item. Options may follow the inputs.
template <class Callable, class... Arguments>
auto map(Callable&& callable, Arguments&&... arguments) {
  constexpr std::size_t count = sizeof...(Arguments);
  std::conditional_t<detail::is_loaded<std::decay_t<Callable>>, const std::decay_t<Callable>&, Callable&>
      chosen = callable;
  const auto all = std::tie(arguments...);
  if constexpr (std::is_same_v<std::decay_t<decltype(std::get<count - 1>(all))>, Options>) {
    return detail::map_first(std::get<count - 1>(all), chosen, all, std::make_index_sequence<count - 1>());
  } else {
    return detail::map_first({}, chosen, all, std::make_index_sequence<count>());
  }
}

}  // namespace ferry
