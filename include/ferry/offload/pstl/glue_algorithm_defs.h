// libstdc++'s <algorithm> includes this for its overloads that take an execution policy.
#pragma once

#include "ferry/execution/overloads.hpp"

#if __cplusplus > 201703L
#define FERRY_SHIFTS(ROW) ROW(shift_left, scatters, FERRY_BY_VALUE) ROW(shift_right, scatters, FERRY_BY_VALUE)
#else
#define FERRY_SHIFTS(ROW)
#endif

#define FERRY_ALGORITHM_HEADER(ROW)                       \
  ROW(for_each, applies, FERRY_BY_VALUE)                  \
  ROW(for_each_n, applies, FERRY_BY_VALUE)                \
  ROW(transform, applies, FERRY_BY_VALUE)                 \
  ROW(copy, visits, FERRY_BY_VALUE)                       \
  ROW(copy_n, visits, FERRY_BY_VALUE)                     \
  ROW(move, visits, FERRY_BY_VALUE)                       \
  ROW(swap_ranges, visits, FERRY_BY_VALUE)                \
  ROW(fill, visits, FERRY_BY_REFERENCE)                   \
  ROW(fill_n, visits, FERRY_BY_REFERENCE)                 \
  ROW(generate, visits, FERRY_BY_VALUE)                   \
  ROW(generate_n, visits, FERRY_BY_VALUE)                 \
  ROW(replace, visits, FERRY_BY_REFERENCE)                \
  ROW(replace_if, visits, FERRY_BY_REFERENCE)             \
  ROW(replace_copy, visits, FERRY_BY_REFERENCE)           \
  ROW(replace_copy_if, visits, FERRY_BY_REFERENCE)        \
  ROW(reverse_copy, visits, FERRY_BY_VALUE)               \
  ROW(rotate_copy, visits, FERRY_BY_VALUE)                \
  ROW(all_of, visits, FERRY_BY_VALUE)                     \
  ROW(any_of, visits, FERRY_BY_VALUE)                     \
  ROW(none_of, visits, FERRY_BY_VALUE)                    \
  ROW(find, visits, FERRY_BY_REFERENCE)                   \
  ROW(find_if, visits, FERRY_BY_VALUE)                    \
  ROW(find_if_not, visits, FERRY_BY_VALUE)                \
  ROW(find_end, visits, FERRY_BY_VALUE)                   \
  ROW(find_first_of, visits, FERRY_BY_VALUE)              \
  ROW(adjacent_find, visits, FERRY_BY_VALUE)              \
  ROW(search, visits, FERRY_BY_VALUE)                     \
  ROW(search_n, visits, FERRY_BY_REFERENCE)               \
  ROW(mismatch, visits, FERRY_BY_VALUE)                   \
  ROW(equal, visits, FERRY_BY_VALUE)                      \
  ROW(lexicographical_compare, visits, FERRY_BY_VALUE)    \
  ROW(is_partitioned, visits, FERRY_BY_VALUE)             \
  ROW(is_sorted, visits, FERRY_BY_VALUE)                  \
  ROW(is_sorted_until, visits, FERRY_BY_VALUE)            \
  ROW(is_heap, visits, FERRY_BY_VALUE)                    \
  ROW(is_heap_until, visits, FERRY_BY_VALUE)              \
  ROW(includes, visits, FERRY_BY_VALUE)                   \
  ROW(count, visits, FERRY_BY_REFERENCE)                  \
  ROW(count_if, visits, FERRY_BY_VALUE)                   \
  ROW(min_element, visits, FERRY_BY_VALUE)                \
  ROW(max_element, visits, FERRY_BY_VALUE)                \
  ROW(minmax_element, visits, FERRY_BY_VALUE)             \
  ROW(copy_if, scatters, FERRY_BY_VALUE)                  \
  ROW(remove, scatters, FERRY_BY_REFERENCE)               \
  ROW(remove_if, scatters, FERRY_BY_VALUE)                \
  ROW(remove_copy, scatters, FERRY_BY_REFERENCE)          \
  ROW(remove_copy_if, scatters, FERRY_BY_VALUE)           \
  ROW(unique, scatters, FERRY_BY_VALUE)                   \
  ROW(unique_copy, scatters, FERRY_BY_VALUE)              \
  ROW(partition, scatters, FERRY_BY_VALUE)                \
  ROW(stable_partition, scatters, FERRY_BY_VALUE)         \
  ROW(partition_copy, scatters, FERRY_BY_VALUE)           \
  ROW(reverse, scatters, FERRY_BY_VALUE)                  \
  ROW(rotate, scatters, FERRY_BY_VALUE)                   \
  ROW(sort, scatters, FERRY_BY_VALUE)                     \
  ROW(stable_sort, scatters, FERRY_BY_VALUE)              \
  ROW(partial_sort, scatters, FERRY_BY_VALUE)             \
  ROW(partial_sort_copy, scatters, FERRY_BY_VALUE)        \
  ROW(nth_element, scatters, FERRY_BY_VALUE)              \
  ROW(merge, scatters, FERRY_BY_VALUE)                    \
  ROW(inplace_merge, scatters, FERRY_BY_VALUE)            \
  ROW(set_union, scatters, FERRY_BY_VALUE)                \
  ROW(set_intersection, scatters, FERRY_BY_VALUE)         \
  ROW(set_difference, scatters, FERRY_BY_VALUE)           \
  ROW(set_symmetric_difference, scatters, FERRY_BY_VALUE) \
  FERRY_SHIFTS(ROW)

namespace std {
FERRY_ALGORITHM_HEADER(FERRY_DECLARE_ALGORITHM)
}
