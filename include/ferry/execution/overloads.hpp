// The form of std's overloads that take a policy. Nearly every file that `--offload` compiles reads this, so
// it is small, and its names avoid a program's macros.
//
// A policy converts to one of two types, which lets the call's file and line come along. A row of a table
// names an algorithm, its Kind, and how it takes the arguments after the first two.
#pragma once

#include <pstl/execution_defs.h>

namespace ferry::detail::par {

struct Parallel {
  Parallel(const __pstl::execution::parallel_policy& /*policy*/, const char* ferry_file = __builtin_FILE(),
           unsigned ferry_line = __builtin_LINE())
      : callers_file(ferry_file), callers_line(ferry_line) {}
  Parallel(const __pstl::execution::parallel_unsequenced_policy& /*policy*/,
           const char* ferry_file = __builtin_FILE(), unsigned ferry_line = __builtin_LINE())
      : callers_file(ferry_file), callers_line(ferry_line) {}

  const char* callers_file;
  unsigned callers_line;
};

struct Sequential {
  Sequential(const __pstl::execution::sequenced_policy& /*policy*/) {}
  Sequential(const __pstl::execution::unsequenced_policy& /*policy*/) {}
};

}  // namespace ferry::detail::par

#define FERRY_BY_VALUE FerryRest
#define FERRY_BY_REFERENCE const FerryRest&

// `int...` keeps these out of a name with explicit arguments, such as &std::copy<int*, int*>.
#define FERRY_OVERLOAD(name, Policy, Rest)                                                      \
  template <int..., class FerryFirst, class FerrySecond, class... FerryRest>                    \
  auto name([[maybe_unused]] ::ferry::detail::par::Policy ferry_policy, FerryFirst ferry_first, \
            FerrySecond ferry_second, Rest... ferry_rest)

#define FERRY_DECLARE_ALGORITHM(name, kind, Rest) \
  FERRY_OVERLOAD(name, Parallel, Rest);           \
  FERRY_OVERLOAD(name, Sequential, Rest);
