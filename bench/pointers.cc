// The five loops that BabelStream times, over plain pointers. Each is waited for, and its best time counts.
#include "harness.hpp"
#include "step_harness.hpp"

namespace bench {

template <class B>
void five_loops(const Job& job) {
  const std::size_t n = job.size;
  double *a = B::allocate(n), *b = B::allocate(n), *c = B::allocate(n);
  B::for_each(
      n, LOOP(std::size_t i) {
        a[i] = noise(i);
        b[i] = c[i] = 0;
      });
  B::wait();

  std::map<std::string, double> best;
  const auto time = [&](const char* name, const auto& loop) {
    const double seconds = seconds_for([&] {
      loop();
      B::wait();
    });
    double& least = best.try_emplace(name, seconds).first->second;
    least = std::min(least, seconds);
  };
  const double scale = 0.41;  // a round then leaves the values nearly as large as they were
  double dots = 0;
  for (int step = 0; step < job.steps; ++step) {
    time("copy", [&] { B::for_each(n, LOOP(std::size_t i) { c[i] = a[i]; }); });
    time("mul", [&] { B::for_each(n, LOOP(std::size_t i) { b[i] = scale * c[i]; }); });
    time("add", [&] { B::for_each(n, LOOP(std::size_t i) { c[i] = a[i] + b[i]; }); });
    time("triad", [&] { B::for_each(n, LOOP(std::size_t i) { a[i] = b[i] + scale * c[i]; }); });
    time("dot", [&] { dots += B::sum(n, LOOP(std::size_t i) { return a[i] * b[i]; }); });
  }
  // Every loop feeds the dot products.
  for (const auto& [name, seconds] : best) std::printf("%s %.9f %.15g\n", name.c_str(), seconds, dots);
  for (double* block : {a, b, c}) B::release(block);
}

}  // namespace bench

int main(int count, char** arguments) {
  return bench::run_job({{"five-loops", bench::five_loops<bench::Backend>}}, count, arguments);
}
