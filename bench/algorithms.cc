// Reductions, a scan, a filter and a sort over std::vector, by the wall clock. It uses ferry, or with -DPLAIN
// serial loops, or with -DTBB std::execution::par.
#include "algorithms.hpp"

#include <array>
#include <numeric>

#if defined(TBB)
#include <execution>
#elif !defined(PLAIN)
#include <ferry/ferry.hpp>
#endif

namespace bench {
namespace {

using Values = std::vector<double>;

struct Histogram {
  friend Histogram operator+(Histogram left, const Histogram& right) {
    for (int k = 0; k < bin_count; ++k) left.bins[k] += right.bins[k];
    return left;
  }

  std::array<unsigned, bin_count> bins{};
};

[[maybe_unused]] Histogram of_one(int bin) {
  Histogram histogram;
  for (int k = 0; k < bin_count; ++k) histogram.bins[k] = k == bin;
  return histogram;
}

#if defined(PLAIN)

double dot(const Values& a, const Values& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}
std::size_t least(const Values& a) { return std::min_element(a.begin(), a.end()) - a.begin(); }
Histogram count(const std::vector<int>& bins) {
  Histogram histogram;
  for (const int bin : bins) ++histogram.bins[bin];
  return histogram;
}
void scan(const Values& a, Values& to) { std::inclusive_scan(a.begin(), a.end(), to.begin()); }
void filter(const Values& a, Values& to) { std::copy_if(a.begin(), a.end(), to.begin(), IsSmall()); }
void copy(const Values& a, Values& to) { to = a; }
void order(Values& a) { std::sort(a.begin(), a.end(), IsNearerTheMiddle()); }

#elif defined(TBB)

using std::execution::par;
double dot(const Values& a, const Values& b) {
  return std::transform_reduce(par, a.begin(), a.end(), b.begin(), 0.0);
}
std::size_t least(const Values& a) { return std::min_element(par, a.begin(), a.end()) - a.begin(); }
Histogram count(const std::vector<int>& bins) {
  return std::transform_reduce(par, bins.begin(), bins.end(), Histogram(), std::plus<>(), of_one);
}
void scan(const Values& a, Values& to) { std::inclusive_scan(par, a.begin(), a.end(), to.begin()); }
void filter(const Values& a, Values& to) { std::copy_if(par, a.begin(), a.end(), to.begin(), IsSmall()); }
void copy(const Values& a, Values& to) { std::copy(par, a.begin(), a.end(), to.begin()); }
void order(Values& a) { std::sort(par, a.begin(), a.end(), IsNearerTheMiddle()); }

#else

/// A launch may return before the GPU has finished.
void wait() { ferry::last_report(); }

double dot(const Values& a, const Values& b) {
  return ferry::sum(a.size(), [&](std::size_t i) { return a[i] * b[i]; });
}
std::size_t least(const Values& a) {
  struct Found {
    double value;
    std::size_t index;
  };
  const auto lesser = [](Found left, Found right) { return right.value < left.value ? right : left; };
  return ferry::reduce(
             a.size(), [&](std::size_t i) { return Found{a[i], i}; }, Found{INFINITY, 0}, lesser)
      .index;
}
Histogram count(const std::vector<int>& bins) {
  return ferry::sum(bins.size(), [&](std::size_t i) { return of_one(bins[i]); });
}
void scan(const Values& a, Values& to) {
  ferry::inclusive_scan(a.begin(), a.end(), to.begin());
  wait();
}
void filter(const Values& a, Values& to) {
  ferry::copy_if(a.begin(), a.end(), to.begin(), IsSmall());
  wait();
}
void copy(const Values& a, Values& to) {
  ferry::for_each(a.size(), [&](std::size_t i) { to[i] = a[i]; });
  wait();
}
void order(Values& a) {
  ferry::sort(a.begin(), a.end(), IsNearerTheMiddle());
  wait();
}

#endif

void time_dot(const char* name, std::size_t size) {
  const Values a = random_values(size, 1), b = random_values(size, 2);
  Values result(1);
  print_result(name, best_seconds([&] { result[0] = dot(a, b); }), result);
}

void time_min_index(const char* name, std::size_t size) {
  const Values a = random_values(size, 1);
  Values result(1);
  print_result(name, best_seconds([&] { result[0] = static_cast<double>(least(a)); }), result);
}

void time_histogram(const char* name, std::size_t size) {
  const std::vector<int> bins = random_bins(size);
  Values result;
  const auto run = [&] {
    const Histogram histogram = count(bins);
    result.assign(histogram.bins.begin(), histogram.bins.end());
  };
  print_result(name, best_seconds(run), result);
}

template <void (*Algorithm)(const Values&, Values&)>
void time_output(const char* name, std::size_t size) {
  const Values a = random_values(size, 1);
  Values result(size);
  print_result(name, best_seconds([&] { Algorithm(a, result); }), result);
}

void time_sort(const char* name, std::size_t size) {
  const Values a = random_values(size, 1);
  Values result(size);
  print_result(name, best_seconds([&] { copy(a, result); }, [&] { order(result); }), result);
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape)
  using namespace bench;
  run_named({{"dot", time_dot},
             {"min-index", time_min_index},
             {"histogram", time_histogram},
             {"scan", time_output<scan>},
             {"copy_if", time_output<filter>},
             {"sort", time_sort}},
            count, arguments);
}
