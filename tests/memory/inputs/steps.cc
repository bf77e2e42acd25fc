// Steps a vector, prints whether the last launch moved anything, and then does what its argument says.
#include <ferry/ferry.hpp>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

struct Report {
  std::vector<long> numbers;
  ~Report() {
    if (!numbers.empty()) std::printf("at exit %ld\n", std::accumulate(numbers.begin(), numbers.end(), 0L));
  }
} at_exit;

extern "C" int steps(const char* argument) {
  const std::string mode = argument;
  std::vector<long> numbers(1 << 18), other(1 << 18, 1);
  std::optional<ferry::Resident> keep;
  if (mode == "promise") keep.emplace(numbers, other);
  const auto step = [&](size_t i) { numbers[i] += other[i]; };
  for (int k = 0; k < 5; ++k) ferry::for_each(numbers.size(), step);
  std::puts(ferry::last_report().bytes_to_device < 100'000 ? "stays" : "copied");
  ferry::for_each(numbers.size(), step, {.device = "cpu"});
  ferry::for_each(numbers.size(), step);
  keep.reset();
  if (mode == "exit") return at_exit.numbers = std::move(numbers), 0;
  std::printf("%ld\n", std::accumulate(numbers.begin(), numbers.end(), 0L));
  std::fflush(stdout);
  if (mode == "crash") *static_cast<volatile char*>(const_cast<void*>(static_cast<const void*>("text"))) = 0;
  return 0;
}

#ifndef LIBRARY
int main(int, char** arguments) { return steps(arguments[1]); }
#endif
