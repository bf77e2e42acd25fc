// What stays on the host, and what ends the program. The argument names a scene.
#include <algorithm>

// It comes before <execution>, and still gets the overloads.
template <class Policy, class Range, class Function>
void visit_all(Policy&& policy, Range& range, Function function) {
  std::for_each(policy, range.begin(), range.end(), function);  // visit_all
}

#define T 1
#include <execution>
#undef T

#include <cstdio>
#include <condition_variable>
#include <stdexcept>
#include <string>
#include <vector>

[[maybe_unused]] const auto copy_numbers = &std::copy<int*, int*>;  // still names one function

/// A GPU has no assembly.
int unchanged(int number) {
  asm("addl $0, %0" : "+r"(number));
  return number;
}

int main(int, char** arguments) {
  const std::string scene = arguments[1];
  std::vector<int> numbers(5000);
  std::iota(numbers.begin(), numbers.end(), 0);
  auto policy = std::execution::par_unseq;
  if (scene == "refused") {
    for (int turn = 0; turn < 2; ++turn) visit_all(policy, numbers, [](int& x) { x += unchanged(1); });
    const auto is_third = [](int x) { return unchanged(x) % 3 == 0; };
    numbers.erase(std::remove_if(policy, numbers.begin(), numbers.end(), is_third), numbers.end());  // remove_if
  }
  if (scene == "sequential") {
    int calls = 0;
    visit_all(std::execution::seq, numbers, [&](int& x) { x = unchanged(++calls) % 2; });
    std::fill_n(std::execution::unseq, numbers.begin(), 2, 7);
    const std::vector<int> large(8, 2000000000);
    std::printf("%ld ", std::reduce(std::execution::seq, large.begin(), large.end(), 0L));
  }
  if (scene == "waits") {  // as pipelines do, though the standard does not promise them threads
    std::mutex mutex;
    std::condition_variable changed;
    for (int turn = 0, done = -1; turn < 300; ++turn) {
      std::for_each(std::execution::par, numbers.begin(), numbers.begin() + 2, [&](int x) {
        std::unique_lock lock(mutex);
        if (x == 0) return changed.wait(lock, [&] { return done == turn; });
        done = turn;
        changed.notify_one();
      });
    }
  }
  if (scene == "throws") {
    try {
      visit_all(policy, numbers, [](int x) {
        if (x == 4321) throw std::runtime_error("item 4321");
      });
    } catch (...) {
      std::puts("caught");
    }
  }
  std::printf("%ld\n", std::reduce(std::move(policy), numbers.begin(), numbers.end(), 0L));  // reduce
}
