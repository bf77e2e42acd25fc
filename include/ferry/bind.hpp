#pragma once

#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>

namespace ferry {

/// A function with some arguments fixed. Unlike std::bind's result it can be looked into, so that a loaded
/// function stays fit for a GPU even in a program that ferry did not compile.
template <class Callable, class... Fixed>
class Bound {
 public:
  explicit Bound(Callable callable, Fixed... fixed)
      : callable_(std::move(callable)), fixed_(std::move(fixed)...) {}

  template <class... Given>
  decltype(auto) operator()(Given&&... given) const {
    return substitute([](const Callable& callable,
                         auto&&... all) -> decltype(auto) { return std::invoke(callable, all...); },
                      given...);
  }

  /// Calls `use(callable, arguments...)`, with the given values in the places of the placeholders.
  template <class Use, class... Given>
  decltype(auto) substitute(Use use, Given&... given) const {
    return std::apply(
        [&](const Fixed&... fixed) -> decltype(auto) { return use(callable_, choose(fixed, given...)...); },
        fixed_);
  }

 private:
  template <class One, class... Given>
  static auto& choose(const One& fixed, Given&... given) {
    if constexpr (std::is_placeholder_v<One> != 0) {
      return std::get<std::is_placeholder_v<One> - 1>(std::tie(given...));
    } else {
      return fixed;
    }
  }

  Callable callable_;
  std::tuple<Fixed...> fixed_;
};

namespace detail {

struct Bind {
  template <class Callable, class... Fixed>
  auto operator()(Callable callable, Fixed... fixed) const {
    return Bound<Callable, Fixed...>(std::move(callable), std::move(fixed)...);
  }
};

}  // namespace detail

/// `bind(f, std::placeholders::_1, 10.0)` is a function of one argument.
inline constexpr detail::Bind bind;

}  // namespace ferry
