// What every call with a policy goes through: the choice between an algorithm's two forms, and the standard's
// rule for exceptions.
#pragma once

#include <exception>
#include <new>

#include "ferry/error.hpp"
#include "ferry/execution/call_site.hpp"
#include "ferry/execution/overloads.hpp"
#include "ferry/execution/ranges.hpp"
#include "ferry/execution/views.hpp"

namespace ferry::detail::par {

enum class Kind {
  applies,   // a function that may be costly, so it is worth walking a list first
  visits,    // each element lightly, and writes at most the elements of that index
  scatters,  // its writes, so neighbouring elements must be separate objects
};

class AtCallSite {
 public:
  explicit AtCallSite(Parallel policy)
      : site_{policy.callers_file, policy.callers_line}, outer_(exchange_call_site(&site_)) {}
  AtCallSite(const AtCallSite&) = delete;
  AtCallSite& operator=(const AtCallSite&) = delete;
  ~AtCallSite() { exchange_call_site(outer_); }

 private:
  CallSite site_;
  const CallSite* outer_;
};

template <Kind Does, class... Arguments>
constexpr const char* find_obstacle() {
  if ((is_single_pass<Arguments> || ...))
    return "one of its iterators can only be used in order; for an output, resize the container and pass "
           "begin()";
  if (Does == Kind::scatters && (is_proxy<Arguments> || ...))
    return "its elements are proxies that may share memory, as in std::vector<bool>; use a vector of char";
  return nullptr;
}

template <class Form, class... Arguments>
auto call_form(Form form, Arguments&... arguments) {
  using Result = decltype(form(par::promoted(std::move(arguments))...));
  return static_cast<typename Demoted<Result>::Type>(form(par::promoted(std::move(arguments))...));
}

template <class Form, class... Arguments>
auto run_in_order(Form form, Arguments&... arguments) noexcept {
  return par::call_form(form, arguments...);
}

template <class Form, class... Arguments>
auto run_offloaded(Parallel policy, Form form, Arguments&... arguments) {
  const AtCallSite scope(policy);
#ifdef __cpp_exceptions
  try {
    return par::call_form(form, arguments...);
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (...) {
    std::terminate();
  }
#else
  return par::call_form(form, arguments...);
#endif
}

template <class Argument>
using AsPassed = std::decay_t<decltype(par::promoted(std::declval<Argument>()))>;

template <Kind Does, class InOrder, class Offloaded, class... Arguments>
auto choose_form(Parallel policy, InOrder in_order, Offloaded offloaded, Arguments&... arguments) {
  if (!ferry_inside_item()) {
    constexpr const char* obstacle = find_obstacle<Does, AsPassed<Arguments&>...>();
    if constexpr (obstacle != nullptr) {
      const AtCallSite scope(policy);
      stay_in_order(obstacle);
    } else {
      constexpr bool is_mostly_a_walk = Does != Kind::applies && (is_linked<AsPassed<Arguments&>> || ...);
      if (!is_mostly_a_walk || is_gpu_named()) return par::run_offloaded(policy, offloaded, arguments...);
    }
  }
  return par::run_in_order(in_order, arguments...);
}

}  // namespace ferry::detail::par

#define FERRY_FORM(function)                                                                   \
  [](auto&&... ferry_given) {                                                                  \
    return ::ferry::detail::par::function(static_cast<decltype(ferry_given)>(ferry_given)...); \
  }

#define FERRY_DEFINE_ALGORITHM(name, kind, Rest)                                                     \
  FERRY_OVERLOAD(name, Parallel, Rest) {                                                             \
    return ::ferry::detail::par::choose_form<::ferry::detail::par::Kind::kind>(                      \
        ferry_policy, FERRY_FORM(in_order::name), FERRY_FORM(name), ferry_first, ferry_second,       \
        ferry_rest...);                                                                              \
  }                                                                                                  \
  FERRY_OVERLOAD(name, Sequential, Rest) {                                                           \
    return ::ferry::detail::par::run_in_order(FERRY_FORM(in_order::name), ferry_first, ferry_second, \
                                              ferry_rest...);                                        \
  }
