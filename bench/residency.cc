// What it costs the host to touch a block of doubles between the loops that update it.
#include "harness.hpp"
#include "step_harness.hpp"

namespace bench {

template <class B>
void update(Vector<B, double>& block) {
  B::for_each(block.size(), LOOP(std::size_t i) { block[i] = 0.5 * block[i] + 1; });
  B::wait();
}

/// Prints the mean time of `touch`, and of a whole step, which includes what a touch costs the next launch.
/// `touch` takes the block and the step's number, and returns a part of the checksum.
template <class B, class Touch>
void time_touches(const char* name, const Job& job, const Touch& touch) {
  Vector<B, double> block(tabulate(job.size, noise));
  const int warm_up = job.steps / 4;
  double touching = 0, updating = 0, seen = 0;
  for (int step = 0; step < job.steps; ++step) {
    if (step == warm_up) touching = updating = 0;
    touching += seconds_for([&] { seen += touch(block, step); });
    updating += seconds_for([&] { update<B>(block); });
  }
  const int timed = job.steps - warm_up;
  std::printf("%s %.9f %.15g %.9f\n", name, touching / timed,
              checksum_of<B>(block) / static_cast<double>(job.size) + seen, (touching + updating) / timed);
}

/// The same element in every step, and then another each time.
template <class B>
void one_element(const Job& job) {
  using Block = Vector<B, double>;
  time_touches<B>("only-wait", job, [](Block&, int) {
    B::wait();
    return 0.0;
  });
  for (const bool moves : {false, true}) {
    const auto index = [&](int step) { return noise_below(job.size, moves ? step : 0); };
    time_touches<B>(moves ? "read-anywhere" : "read", job,
                    [&](Block& block, int step) { return B::get(block, index(step)); });
    time_touches<B>(moves ? "write-anywhere" : "write", job, [&](Block& block, int step) {
      B::set(block, index(step), 1e6);
      return 0.0;
    });
  }
}

/// One element of each page shows the transfer alone, without the host's own reading.
template <class B>
void whole_block(const Job& job) {
  for (const std::size_t stride : {512, 1}) {
    time_touches<B>(stride == 1 ? "every-element" : "every-page", job, [&](Vector<B, double>& block, int) {
      return B::read(block, [&](const double* data) {
        double total = 0;
        for (std::size_t i = 0; i < job.size; i += stride) total += data[i];
        return total / static_cast<double>(job.size);
      });
    });
  }
}

/// Nothing can stay on the card: the host writes all of a loop's input, and reads all of its output.
template <class B>
void rewrite(const Job& job) {
  const std::size_t n = job.size;
  Vector<B, double> input(n), output(n);
  double seen = 0;
  Steps<B> steps(job);
  while (steps.next()) {
    for (std::size_t i = 0; i < n; ++i) B::set(input, i, static_cast<double>(i + steps.number()));
    B::for_each(n, LOOP(std::size_t i) { output[i] = std::sqrt(input[i]); });
    for (std::size_t i = 0; i < n; ++i) seen += B::get(output, i);
  }
  steps.print(seen);
}

}  // namespace bench

int main(int count, char** arguments) {
  using namespace bench;
  return run_job({{"one-element", one_element<Backend>},
                  {"whole-block", whole_block<Backend>},
                  {"rewrite-small", rewrite<Backend>},
                  {"rewrite-large", rewrite<Backend>}},
                 count, arguments);
}
