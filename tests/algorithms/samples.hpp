// Seeded inputs for the tests of sorts, scans and filters.
#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <random>
#include <string>
#include <vector>

namespace ferry::test {

/// On both sides of the lengths of runs, tiles and spans.
inline constexpr std::size_t awkward_counts[] = {0,   1,   2,   7,    8,    9,    16,   17,    255,
                                                 256, 257, 513, 1025, 4096, 4097, 9999, 70'001};

inline std::vector<int> random_numbers(std::size_t count, int limit) {
  std::mt19937 random(count);
  std::vector<int> numbers(count);
  for (int& number : numbers) number = static_cast<int>(random() % limit);
  return numbers;
}

/// Some fit inside a std::string, and some need the heap.
inline std::vector<std::string> random_words(std::size_t count) {
  std::vector<std::string> words;
  for (const int number : random_numbers(count, 5000))
    words.push_back(std::to_string(number) + std::string(number % 30, '.'));
  return words;
}

/// libstdc++ 12's std::stable_sort gives a warning under Clang.
template <class Iterator, class Less>
void sort_by_list(const Iterator& first, const Iterator& last, Less less) {
  std::list<std::iter_value_t<Iterator>> list(first, last);
  list.sort(less);
  std::copy(list.begin(), list.end(), first);
}

/// x -> slope * x + offset. Composing these is associative but not commutative.
struct Line {
  Line(std::uint64_t slope, std::uint64_t offset) : slope(slope), offset(offset) {}
  bool operator==(const Line&) const = default;
  std::uint64_t slope, offset;
};

inline Line then(const Line& f, const Line& g) { return {g.slope * f.slope, g.slope * f.offset + g.offset}; }

}  // namespace ferry::test
