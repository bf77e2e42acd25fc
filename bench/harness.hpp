// What the C++ and CUDA programs share. Each takes pairs of a workload's name and size, and for each that it
// has prints "name kernel-seconds checksum end-to-end-seconds".
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <map>
#include <string>
#include <vector>

namespace bench {

template <class Action>
double seconds_for(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

struct Times {
  double kernel = INFINITY;
  double end_to_end = INFINITY;
};

/// `run` returns its kernel's seconds. After the warm-up it runs for 50 ms, and three times unless it is
/// slow.
template <class Run>
Times best_times(const Run& run, int warm_up_runs = 1) {
  double spent = 0;
  for (int count = 0; count < warm_up_runs && spent < 1; ++count) spent += seconds_for(run);
  Times best;
  spent = 0;
  for (int count = 0; spent < (count < 3 ? 0.3 : 0.05); ++count) {
    const double whole = seconds_for([&] { best.kernel = std::min(best.kernel, run()); });
    best.end_to_end = std::min(best.end_to_end, whole);
    spent += whole;
  }
  return best;
}

/// Of results that are made of doubles. The weights make it depend on their order.
template <class Result>
double checksum(const std::vector<Result>& results) {
  const auto* numbers = reinterpret_cast<const double*>(results.data());
  double total = 0;
  for (std::size_t i = 0; i < results.size() * sizeof(Result) / sizeof *numbers; ++i) {
    total += std::fabs(numbers[i]) * static_cast<double>(i % 7 + 1);
  }
  return total;
}

template <class Result>
void print_row(const char* name, Times times, const std::vector<Result>& results) {
  std::printf("%s %.9f %.15g %.9f\n", name, times.kernel, checksum(results), times.end_to_end);
}

using Workloads = std::map<std::string, void (*)(const char* name, std::size_t size)>;

inline void run_named(const Workloads& workloads, int count, char** arguments) {
  for (int k = 1; k + 1 < count; k += 2) {
    const auto found = workloads.find(arguments[k]);
    if (found != workloads.end()) found->second(arguments[k], std::stoul(arguments[k + 1]));
  }
}

}  // namespace bench
