// The workloads as ordinary C++, with objects built on the host. Built by `ferry c++` it times ferry; with
// -DOPENMP it times the compiler's own code on OpenMP's threads.
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "harness.hpp"
#include "path_tracer.hpp"
#include "workloads.hpp"

#ifdef OPENMP
#include "openmp.hpp"
#else
#include <ferry/ferry.hpp>
#endif

namespace bench {
namespace {

#ifdef OPENMP

bool dynamic_schedule = false;

template <class Body>
double for_each(std::size_t count, const Body& body) {
  return seconds_for([&] {
    share_out(count, dynamic_schedule, [&](std::size_t begin, std::size_t end) {
#ifdef __FAST_MATH__
#pragma omp simd
#endif
      for (std::size_t i = begin; i < end; ++i) body(i);
    });
  });
}

/// Alternates between OpenMP's schedules, so that the better one counts.
template <class Run>
Times time_runs(const Run& run) {
  return best_times([&] {
    dynamic_schedule = !dynamic_schedule;
    return run();
  });
}

using Array = std::vector<double>;
void copy(const Array& from, Array& to) { to = from; }
void wait() {}

/// A loop over rows with a loop over columns inside it, which compilers vectorise.
void step_plate(const Array& heat, Array& next, std::size_t side) {
  share_out(side, false, [&, side](std::size_t first_row, std::size_t end_row) {
    const double* __restrict from = heat.data();
    double* __restrict to = next.data();
    for (std::size_t row = first_row; row < end_row; ++row) {
      for (std::size_t column = 1; column < side - 1; ++column) {
        to[row * side + column] = diffuse(from, row, column, side);
      }
      for (const std::size_t edge : {row * side, row * side + side - 1}) to[edge] = from[edge];
    }
  });
}

#else

template <class Body>
double for_each(std::size_t count, const Body& body) {
  ferry::for_each(count, body);
  return ferry::last_report().kernel_seconds;
}

template <class Run>
Times time_runs(const Run& run) {
  const char* warm_up_runs = std::getenv("WARM_UP_RUNS");
  return best_times(run, warm_up_runs ? std::stoi(warm_up_runs) : 1);
}

using Array = ferry::Array<double>;
void copy(const std::vector<double>& from, Array& to) { std::ranges::copy(from, to.write().begin()); }
void copy(const Array& from, std::vector<double>& to) { std::ranges::copy(from.read(), to.begin()); }
void wait() { ferry::last_report(); }

void step_plate(const Array& heat, Array& next, std::size_t side) {
  ferry::for_each(side * side, [&](std::size_t i) { next[i] = diffuse(heat, i / side, i % side, side); });
}

#endif

template <class Work>
void measure(const char* name, std::size_t count, const Work& work) {
  std::vector<decltype(work(0))> results(count);
  const Times times =
      time_runs([&] { return for_each(count, [&](std::size_t i) { results[i] = work(i); }); });
  print_row(name, times, results);
}

/// The same for `work(inputs, i)`. A GPU overlaps such a kernel with its copies, in batches. So the kernel
/// alone is timed on arrays that are there already, as the peers' are.
template <class Input, class Work>
void measure_over(const char* name, const std::vector<Input>& inputs, const Work& work) {
  const std::size_t count = inputs.size();
  std::vector<double> results(count);
  Times times =
      time_runs([&] { return for_each(count, [&](std::size_t i) { results[i] = work(inputs, i); }); });
#ifndef OPENMP
  if (const char* device = std::getenv("FERRY_DEVICE"); device != nullptr && device == std::string("gpu")) {
    const ferry::Array<Input> on_card(inputs);
    Array same(count);
    times.kernel =
        time_runs([&] { return for_each(count, [&](std::size_t i) { same[i] = work(on_card, i); }); }).kernel;
    if (!std::ranges::equal(same.read(), results)) results.clear();
  }
#endif
  print_row(name, times, results);
}

void stream(const char* name, std::size_t count) {
  measure_over(name, tabulate(count, ramp), [](const auto& x, std::size_t i) { return 2 * x[i] + 1; });
}

void gather(const char* name, std::size_t count) {
  const std::vector<double> x = tabulate(count, ramp);
  measure(name, count, [&](std::size_t i) { return x[shuffled(i, count)]; });
}

void look_up(const char* name, std::size_t count) {
  std::map<std::size_t, double> table;
  for (std::size_t i = 0; i < count; ++i) table[3 * i] = ramp(i);
  measure(name, count, [&](std::size_t i) { return table.find(3 * shuffled(i, count))->second; });
}

/// The kernel's time is that of all steps. End to end adds writing the first plate and reading the last.
void stencil(const char* name, std::size_t side) {
  const std::vector<double> first = tabulate(side * side, first_heat);
  std::vector<double> last(first.size());
  Array heat(first.size());
  Array next(first.size());
  const auto step = [&] {
    step_plate(heat, next, side);
    std::swap(heat, next);
  };
  const Times times = time_runs([&] {
    copy(first, heat);
    step();  // takes the data to the device
    wait();
    const double seconds = seconds_for([&] {
      for (int count = 1; count < stencil_steps; ++count) step();
      wait();
    });
    copy(heat, last);
    return seconds;
  });
  print_row(name, times, last);
}

/// The mean time of one of many small launches.
void launch(const char* name, std::size_t count) {
  const Array x(tabulate(count, ramp));
  Array y(count);
  const Times times = time_runs([&] {
    for (int k = 0; k < launches; ++k) for_each(count, [&](std::size_t i) { y[i] = 2 * x[i] + 1; });
    return 0.0;
  });
  std::vector<double> results(count);
  copy(y, results);
  print_row(name, {times.end_to_end / launches, times.end_to_end / launches}, results);
}

void black_scholes(const char* name, std::size_t count) {
  measure_over(name, tabulate(count, contract),
               [](const auto& book, std::size_t i) { return european_call(book[i]); });
}

void lattice(const char* name, std::size_t count) {
  const std::vector<Contract> book = tabulate(count, contract);
  measure(name, count, [&](std::size_t i) { return american_put(book[i]); });
}

void mandelbrot(const char* name, std::size_t count) {
  measure(name, count, [](std::size_t i) { return escape_count(i); });
}

void bound(const char* name, std::size_t count) {
  const std::function<double(double)> f = std::bind(radiance, std::placeholders::_1, 10.0);
  measure(name, count, [&](std::size_t i) { return slice(f, i); });
}

void virtual_tree(const char* name, std::size_t count) {
  const Term* formula = build_formula();
  measure(name, count, [&](std::size_t i) { return slice([&](double x) { return formula->value(x); }, i); });
}

void n_body(const char* name, std::size_t count) {
  const std::vector<Star> stars = tabulate(count, star);
  measure(name, count, [&](std::size_t i) {
    Vector acceleration{};
    for (const Star& other : stars) {
      acceleration = acceleration + pull(stars[i].position, other.position, other.mass);
    }
    return advance(stars[i], acceleration);
  });
}

void monte_carlo(const char* name, std::size_t count) {
  const std::vector<Contract> book{asian};
  measure(name, count, [&](std::size_t i) { return asian_payoff(book[0], i); });
}

void path_tracer(const char* name, std::size_t side) {
  const auto scene =
      tabulate(shape_count, [](std::size_t k) { return std::unique_ptr<Shape>(shape(k).make_object()); });
  measure(name, side * side, [&](std::size_t i) { return trace(scene, i, side); });
}

void newton(const char* name, std::size_t count) {
  measure_over(name, tabulate(count, orbit),
               [](const auto& orbits, std::size_t i) { return eccentric_anomaly(orbits[i]); });
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape)
  using namespace bench;
  run_named({{"stream", stream},
             {"gather", gather},
             {"std-map", look_up},
             {"stencil", stencil},
             {"launch", launch},
             {"black-scholes", black_scholes},
             {"lattice", lattice},
             {"mandelbrot", mandelbrot},
             {"bound", bound},
             {"virtual", virtual_tree},
             {"n-body", n_body},
             {"monte-carlo", monte_carlo},
             {"path-tracer", path_tracer},
             {"newton", newton}},
            count, arguments);
}
