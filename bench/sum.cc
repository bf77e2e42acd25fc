// Times ferry::sum over an array that is on the GPU: the kernel alone, and the whole call, in which the host
// fetches and adds the partial sums.
#include <ferry/ferry.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>

int main() {  // NOLINT(bugprone-exception-escape)
  const ferry::Array<double> terms(std::size_t{1} << 28, 0.1);
  double kernel = INFINITY, call = INFINITY, total = 0;
  for (int run = 0; run < 20; ++run) {
    const auto start = std::chrono::steady_clock::now();
    total = ferry::sum(terms.size(), [&](std::size_t i) { return terms[i]; });
    call = std::min(call, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    kernel = std::min(kernel, ferry::last_report().kernel_seconds);
  }
  std::printf("kernel %.9f %.15g\ncall %.9f %.15g\n", kernel, total, call, total);
}
