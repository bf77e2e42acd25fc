// libstdc++'s <numeric> includes this for its overloads that take an execution policy.
#pragma once

#include "ferry/execution/overloads.hpp"

#define FERRY_NUMERIC_HEADER(ROW)                         \
  ROW(transform_reduce, applies, FERRY_BY_VALUE)          \
  ROW(reduce, visits, FERRY_BY_VALUE)                     \
  ROW(adjacent_difference, visits, FERRY_BY_VALUE)        \
  ROW(inclusive_scan, scatters, FERRY_BY_VALUE)           \
  ROW(exclusive_scan, scatters, FERRY_BY_VALUE)           \
  ROW(transform_inclusive_scan, scatters, FERRY_BY_VALUE) \
  ROW(transform_exclusive_scan, scatters, FERRY_BY_VALUE)

namespace std {
FERRY_NUMERIC_HEADER(FERRY_DECLARE_ALGORITHM)
}
