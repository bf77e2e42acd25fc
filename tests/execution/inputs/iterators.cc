// The standard algorithms over awkward iterators, elements and functions. The argument names a group.
#include <algorithm>
#include <deque>
#include <list>
#include <memory>
#include <numeric>
#include <ranges>
#include <string>

#include "compare.hpp"

/// Like Boost's counting iterator, it returns a reference into itself. It has only what its users need.
struct Counter {
  using iterator_category = std::random_access_iterator_tag;
  using value_type = int;
  using difference_type = int;
  using pointer = const int*;
  using reference = const int&;

  const int& operator*() const { return value; }
  Counter& operator++() { return ++value, *this; }
  Counter operator++(int) { return {value++}; }
  Counter operator+(int offset) const { return {value + offset}; }
  int operator-(Counter other) const { return value - other.value; }
  bool operator==(const Counter&) const = default;

  int value;
};

struct Data {
  explicit Data(int size) : n(size), numbers(size), out(size), bits(size + 5) {
    for (int k = 0; k < size; ++k) numbers[k] = scramble(k) % 1000, bits[k] = numbers[k] % 3 == 0;
    list.assign(ALL(numbers));
    deque.assign(ALL(numbers));
  }

  void add_words() {
    for (int number : numbers) words.push_back(std::string(number % 7 * 4, 'w') + std::to_string(number));
    words.resize(std::min(n, 1100));
  }
  void add_owners() {
    for (int k = 0; k < std::min(n, 1100); ++k) owners.push_back(std::make_unique<int>(numbers[k]));
  }

  long digest() const {
    unsigned long sum = 0;
    const auto add = [&](const auto& range) {
      for (long value : range) sum = sum * 31 + value;
    };
    add(numbers), add(out), add(bits), add(list), add(deque);
    for (const std::string& word : words) add(word);
    for (const auto& owner : owners) sum = sum * 31 + *owner;
    return sum;
  }

  int n;
  std::vector<int> numbers, out;
  std::vector<bool> bits;
  std::list<int> list;
  std::deque<int> deque;
  std::vector<std::string> words;
  std::vector<std::unique_ptr<int>> owners;
};

#define CHECK(...) SAME(Data, __VA_ARGS__)

bool is_even(int number) { return number % 2 == 0; }

void iterators() {
  CHECK(std::for_each(policy..., Counter{0}, Counter{d.n}, [&](const int& k) { d.out[k] = d.numbers[k] + k; }), 0);
  CHECK(std::inclusive_scan(policy..., Counter{0}, Counter{d.n}, d.out.begin()) - d.out.begin());
  CHECK(*std::for_each_n(policy..., std::views::iota(0L).begin(), d.n, [&](long k) { d.out[k] = k % 9; }));
  CHECK([&] {
    const auto squares = d.numbers | std::views::transform([](int x) { return x * x; }) | std::views::reverse;
    return std::copy_if(policy..., ALL(squares), d.out.begin(), is_even) - d.out.begin();
  }());
  CHECK([&] {
    auto evens = d.numbers | std::views::filter(is_even);
    std::for_each(policy..., ALL(evens), [](int& x) { x *= 3; });
    return 0;
  }());
  // Without a policy, libstdc++ refuses this view.
  const auto counts = std::views::iota(3L, 5000L);
  if (*std::search_n(std::execution::par, ALL(counts), 2, 900, std::greater<>()) != 901) std::puts("search_n differs");
  CHECK(std::transform(policy..., ALL(d.list), d.deque.begin(), d.list.begin(), std::plus<>()) == d.list.end());
  CHECK(d.list.erase(std::unique_copy(policy..., ALL(d.deque), d.list.begin()), d.list.end()), 0);
  CHECK(std::transform(policy..., ALL(d.numbers), d.bits.begin() + 5, is_even) - d.bits.begin());
  CHECK(std::for_each(policy..., d.bits.rbegin(), d.bits.rend(), [](auto bit) { bit.flip(); }), 0);
  CHECK(std::count(policy..., ALL(d.bits), true));
}

void elements() {
  CHECK(d.add_words(), std::sort(policy..., ALL(d.words), [](std::string x, std::string y) { return x > y; }), 0);
  CHECK(d.add_words(), std::max_element(policy..., ALL(d.words)) - d.words.begin());
  CHECK(d.add_words(), std::fill(policy..., ALL(d.words), "a text that is too long to lie within a string"), 0);
  CHECK(d.add_owners(),
        d.owners.erase(std::remove_if(policy..., ALL(d.owners), [](auto& x) { return is_even(*x); }), d.owners.end()), 0);
  CHECK([&] {
    d.add_owners();
    const auto less = [](const auto& x, const auto& y) { return *x < *y; };
    const auto middle = d.owners.begin() + d.owners.size() / 3;
    std::stable_sort(d.owners.begin(), middle, less), std::stable_sort(middle, d.owners.end(), less);
    std::inplace_merge(policy..., d.owners.begin(), middle, d.owners.end(), less);
    return 0;
  }());
  CHECK(std::transform(policy..., ALL(d.numbers), d.out.begin(), [scratch = 0](int x) mutable {
          scratch = x;
          for (int k = 0; k < x % 5; ++k) scratch += scratch / 3;
          return scratch;
        }), 0);
  CHECK(std::for_each_n(policy..., std::views::iota(0).begin(), d.n / 8, [&](int row) {
          int* const first = &d.numbers[8 * row];
          std::reverse(policy..., first, first + 8);
          d.out[row] = std::reduce(policy..., first, std::remove_if(policy..., first, first + 8, is_even));
        }), 0);
}

/// Each of these stays on the host.
void in_order() {
  CHECK(std::copy_if(policy..., ALL(d.numbers), std::back_inserter(d.out), is_even), 0);
  CHECK(std::sort(policy..., ALL(d.bits)), 0);
  CHECK(std::generate(policy..., ALL(d.out), [next = 4]() mutable { return next++; }), 0);
  CHECK(std::copy(policy..., d.numbers.begin() + d.n / 9, d.numbers.end(), d.numbers.begin()) - d.numbers.begin());
  CHECK(std::adjacent_difference(policy..., ALL(d.numbers), d.numbers.begin()) - d.numbers.begin());
  CHECK(std::copy_if(policy..., ALL(d.numbers), d.numbers.begin(), is_even) - d.numbers.begin());
  CHECK(*std::transform_reduce(
      policy..., ALL(d.numbers), std::make_unique<int>(1),
      [](const auto& x, const auto& y) { return std::make_unique<int>(*x + *y); },
      [](int x) { return std::make_unique<int>(x); }));
}

int main(int, char** arguments) {
  wanted_group = arguments[1];
  if (is_group("iterators")) iterators();
  if (is_group("elements")) elements();
  if (is_group("in_order")) in_order();
  return finish();
}
