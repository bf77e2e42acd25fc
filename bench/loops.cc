// The workloads as ordinary C++, with objects built on the host. Built by `ferry c++` it times ferry's
// kernels; with -DSERIAL it times a plain loop. Prints "name seconds checksum" for each.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <numeric>
#include <string_view>
#include <vector>

#include "workloads.hpp"

#ifndef SERIAL
#include <ferry/ferry.hpp>
#endif

namespace {

template <class Body>
double seconds_for(std::size_t count, const Body& body) {
#ifdef SERIAL
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < count; ++i) body(i);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
#else
  ferry::for_each(count, body);
  return ferry::last_report().kernel_seconds;
#endif
}

template <class Work>
void measure(const char* name, std::size_t count, const Work& work) {
  std::vector<double> results(count);
  double best = INFINITY;
  for (int run = 0; run < bench::repeats; ++run) {
    best = std::min(best, seconds_for(count, [&](std::size_t i) { results[i] = work(i); }));
  }
  std::printf("%s %.9f %.15g\n", name, best, std::accumulate(results.begin(), results.end(), 0.0));
}

}  // namespace

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape)
  const bench::Sizes sizes =
      count > 1 && std::string_view(arguments[1]) == "gpu" ? bench::gpu_sizes : bench::core_sizes;
  std::vector<bench::Contract> book(sizes.options);
  for (std::size_t i = 0; i < book.size(); ++i) book[i] = bench::contract(i);

  measure("black-scholes", sizes.options, [&](std::size_t i) { return bench::european_call(book[i]); });
  measure("lattice", sizes.lattices, [&](std::size_t i) { return bench::american_put(book[i]); });
  measure("mandelbrot", sizes.pixels, [](std::size_t i) { return bench::escape_count(i); });

  // NOLINTNEXTLINE(modernize-avoid-bind)
  const std::function<double(double)> bound = std::bind(bench::radiance, std::placeholders::_1, 10.0);
  measure("bound", sizes.slices, [&](std::size_t i) { return bench::slice(bound, i); });

  const bench::Term* formula = bench::build_formula();
  measure("virtual", sizes.slices,
          [&](std::size_t i) { return bench::slice([&](double x) { return formula->value(x); }, i); });
}
