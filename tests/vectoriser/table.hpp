// Seeded inputs for items, and room for their results.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <random>
#include <span>
#include <vector>

#include "vectoriser/program.hpp"

namespace ferry::test {

/// An array that ends where an unreadable page starts, so that an idle lane's access is a crash.
template <class T>
class FencedArray : public std::span<T> {
 public:
  explicit FencedArray(std::size_t count)
      : pages_(static_cast<char*>(mmap(nullptr, 2 * half, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    mprotect(pages_, half, PROT_READ | PROT_WRITE);
    std::span<T>::operator=({reinterpret_cast<T*>(pages_ + half) - count, count});
  }
  FencedArray(const FencedArray&) = delete;
  FencedArray& operator=(const FencedArray&) = delete;
  ~FencedArray() { munmap(pages_, 2 * half); }

 private:
  static constexpr std::size_t half = 1 << 16;
  char* pages_;
};

/// `x` is in [0, 4), `key` in [0, 1000), and `parameter` is 7.
class Table {
 public:
  static constexpr long count = 333;
  static constexpr double unwritten = -12345;

  explicit Table(unsigned seed = 1) {
    std::mt19937_64 random(seed);
    std::ranges::generate(x_, [&] { return static_cast<double>(random() % 4096) / 1024; });
    std::ranges::generate(key_, [&] { return random() % 1000; });
  }

  std::vector<double> run(const RangeFunction& function, long begin = 0, long end = count) {
    std::ranges::fill(out_, unwritten);
    const columns data{
        .x = x_.data(), .key = key_.data(), .out = out_.data(), .count = count, .parameter = 7};
    function(begin, end, &data);
    return results();
  }

  /// What no item should change.
  std::pair<std::vector<double>, std::vector<long>> inputs() const {
    return {{x_.begin(), x_.end()}, {key_.begin(), key_.end()}};
  }

  std::vector<double> results() const { return {out_.begin(), out_.end()}; }

 private:
  FencedArray<double> x_{count};
  FencedArray<long> key_{count};
  FencedArray<double> out_{4 * count};
};

}  // namespace ferry::test
