// A million integrals of f(x, y) over x, to 1e-10. Built by `ferry c++` it times whole warm calls, copies
// included; with -DGSL it times qags on OpenMP's threads. Prints "name seconds checksum" for each.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <vector>

#ifdef GSL
#include <gsl/gsl_integration.h>
#else
#include <ferry/ferry.hpp>
#endif

namespace {

constexpr std::size_t count = 1'000'000;

double damped(double x, double y) { return std::exp(-x / y) * std::cos(x); }
double chirped(double x, double y) { return std::exp(-x / y) * std::cos(x * x); }

double y_of(std::size_t i) { return 1 + 9.0 / count * static_cast<double>(i); }

template <double (*F)(double, double)>
void integrate_all(std::vector<double>& areas) {
#ifdef GSL
#pragma omp parallel
  {
    constexpr std::size_t most_intervals = 1000;
    gsl_integration_workspace* workspace = gsl_integration_workspace_alloc(most_intervals);
#pragma omp for schedule(dynamic, 1024)
    for (std::size_t i = 0; i < count; ++i) {
      double y = y_of(i), error = 0;
      const gsl_function f{[](double x, void* bound) { return F(x, *static_cast<double*>(bound)); }, &y};
      gsl_integration_qags(&f, 0, 10, 1e-12, 1e-10, most_intervals, workspace, &areas[i], &error);
    }
    gsl_integration_workspace_free(workspace);
  }
#else
  ferry::for_each(count, [&](std::size_t i) {
    const auto result =
        ferry::integrate([y = y_of(i)](double x) { return F(x, y); }, 0, 10, {.absolute_tolerance = 1e-12});
    areas[i] = result.converged ? result.value : NAN;
  });
#endif
}

void measure(const char* name, void (*integrate)(std::vector<double>&)) {
  std::vector<double> areas(count);
  double best = INFINITY, spent = 0;
  for (int run = 0; run < 2 || (run < 7 && spent < 3); ++run) {
    const auto start = std::chrono::steady_clock::now();
    integrate(areas);
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    best = std::min(best, seconds);
    spent += seconds;
  }
  std::printf("%s %.9f %.15g\n", name, best, std::accumulate(areas.begin(), areas.end(), 0.0));
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  measure("damped", integrate_all<damped>);
  measure("chirped", integrate_all<chirped>);
}
