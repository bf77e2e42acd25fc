// libstdc++'s <memory> includes this for its overloads that take an execution policy.
#pragma once

#include "ferry/execution/overloads.hpp"

#define FERRY_MEMORY_HEADER(ROW)                                 \
  ROW(uninitialized_copy, visits, FERRY_BY_VALUE)                \
  ROW(uninitialized_copy_n, visits, FERRY_BY_VALUE)              \
  ROW(uninitialized_move, visits, FERRY_BY_VALUE)                \
  ROW(uninitialized_move_n, visits, FERRY_BY_VALUE)              \
  ROW(uninitialized_fill, visits, FERRY_BY_REFERENCE)            \
  ROW(uninitialized_fill_n, visits, FERRY_BY_REFERENCE)          \
  ROW(uninitialized_default_construct, visits, FERRY_BY_VALUE)   \
  ROW(uninitialized_default_construct_n, visits, FERRY_BY_VALUE) \
  ROW(uninitialized_value_construct, visits, FERRY_BY_VALUE)     \
  ROW(uninitialized_value_construct_n, visits, FERRY_BY_VALUE)   \
  ROW(destroy, visits, FERRY_BY_VALUE)                           \
  ROW(destroy_n, visits, FERRY_BY_VALUE)

namespace std {
FERRY_MEMORY_HEADER(FERRY_DECLARE_ALGORITHM)
}
