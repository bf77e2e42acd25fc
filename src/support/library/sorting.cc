// Inlined, so that the comparison and the element's size become constants.
#include <algorithm>
#include <cstdlib>

namespace {

/// A merge sort, because programs come to rely on glibc's keeping equal elements in order.
template <class Compare>
[[gnu::always_inline]] inline void sort(void* base, std::size_t count, std::size_t size, Compare compare) {
  if (count < 2) return;
  const std::size_t bytes = count * size;
  char* const scratch = static_cast<char*>(std::malloc(bytes));
  char* from = static_cast<char*>(base);
  char* to = scratch;
  for (std::size_t run = size; run < bytes; run *= 2, std::swap(from, to)) {
    for (std::size_t start = 0; start < bytes; start += 2 * run) {
      const std::size_t middle = std::min(start + run, bytes);
      const std::size_t end = std::min(middle + run, bytes);
      for (std::size_t left = start, right = middle, next = start; next < end; next += size) {
        const bool left_first = right == end || (left < middle && compare(from + left, from + right) <= 0);
        __builtin_memcpy(to + next, from + (left_first ? left : right), size);
        (left_first ? left : right) += size;
      }
    }
  }
  if (from == scratch) __builtin_memcpy(base, scratch, bytes);
  std::free(scratch);
}

}  // namespace

extern "C" {

[[gnu::always_inline]] void qsort(void* base, std::size_t count, std::size_t size,
                                  int (*compare)(const void*, const void*)) {
  sort(base, count, size, compare);
}

[[gnu::always_inline]] void qsort_r(void* base, std::size_t count, std::size_t size,
                                    int (*compare)(const void*, const void*, void*), void* context) {
  sort(base, count, size, [&](const void* left, const void* right) { return compare(left, right, context); });
}

[[gnu::always_inline]] void* bsearch(const void* key, const void* base, std::size_t count, std::size_t size,
                                     int (*compare)(const void*, const void*)) {
  const char* first = static_cast<const char*>(base);
  while (count > 0) {
    const char* middle = first + (count / 2 * size);
    const int order = compare(key, middle);
    if (order == 0) return const_cast<char*>(middle);
    if (order > 0) first = middle + size;
    count = order > 0 ? (count - 1) / 2 : count / 2;
  }
  return nullptr;
}
}
