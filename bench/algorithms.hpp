// The data and operators of algorithms.cc and algorithms.cu.
#pragma once

#include <cstdint>

#include "harness.hpp"

#ifdef __CUDACC__
#define EVERYWHERE __host__ __device__
#else
#define EVERYWHERE
#endif

namespace bench {

inline constexpr int bin_count = 64;

/// Whole numbers below 2^20, so that every order of addition gives the same sum.
inline std::vector<double> random_values(std::size_t count, std::uint64_t state) {
  std::vector<double> values(count);
  for (double& value : values) {
    state = state * 6364136223846793005 + 1442695040888963407;
    value = static_cast<double>(state >> 44);
  }
  return values;
}

inline std::vector<int> random_bins(std::size_t count) {
  std::vector<int> bins;
  for (const double value : random_values(count, 3)) bins.push_back(static_cast<int>(value) % bin_count);
  return bins;
}

struct IsSmall {
  EVERYWHERE bool operator()(double value) const { return value < 1 << 19; }
};

struct IsNearerTheMiddle {
  EVERYWHERE bool operator()(double left, double right) const {
    return fabs(left - 500'000.25) < fabs(right - 500'000.25);
  }
};

/// `prepare` is not timed.
template <class Prepare, class Run>
double best_seconds(const Prepare& prepare, const Run& run) {
  const auto once = [&] {
    prepare();
    return seconds_for(run);
  };
  return best_times(once, 3).kernel;
}

template <class Run>
double best_seconds(const Run& run) {
  return best_seconds([] {}, run);
}

inline void print_result(const char* name, double seconds, const std::vector<double>& results) {
  std::printf("%s %.9f %.15g\n", name, seconds, checksum(results));
}

}  // namespace bench
