// Times the kernel of ferry::sum. That leaves out the upload, and the host's adding of 2^18 partial sums.
#include <ferry/ferry.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

int main() {  // NOLINT(bugprone-exception-escape)
  const std::vector<double> terms(std::size_t{1} << 28, 0.1);
  double best = INFINITY, total = 0;
  for (int run = 0; run < 5; ++run) {
    total = ferry::sum(terms.size(), [&](std::size_t i) { return terms[i]; });
    best = std::min(best, ferry::last_report().kernel_seconds);
  }
  std::printf("sum %.9f %.15g\n", best, total);
}
