#include "state.hpp"

thread_local double rate = 1;
thread_local long calls;
thread_local double* buffer;

double total(std::size_t i) {
  thread_local std::vector<double> scratch;
  scratch.assign(1 + i % 7, 1.0);
  return scratch.back();
}

int main() {
  rate = 5;
  show("scratch", [](std::size_t i) { return rate * total(i); });
  show("count", [](std::size_t) { return ++calls, rate; });
  std::printf("calls %ld\n", calls);

  double space[4];
  buffer = space;
  show("buffer", [](std::size_t i) {
    for (int k = 0; k < 4; ++k) buffer[k] = i;
    return buffer[i % 4] - i + 1;
  });
}
