// loaded FILE COUNT [FLAG...]: times the file's f(x) at COUNT points from 0 up to 1, and prints "name seconds
// checksum".
#include <ferry/ferry.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <numeric>
#include <string>
#include <vector>

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape)
  if (count < 3) return 2;
  const auto f = ferry::load({arguments[1]}, std::vector<std::string>(arguments + 3, arguments + count))
                     .function<double(double)>("f");
  std::vector<double> xs(std::stoul(arguments[2]));
  for (std::size_t i = 0; i < xs.size(); ++i) xs[i] = static_cast<double>(i) / static_cast<double>(xs.size());
  std::vector<double> results;
  double best = INFINITY;
  for (int run = 0; run < 25; ++run) {
    results = ferry::map(f, xs);
    best = std::min(best, ferry::last_report().kernel_seconds);
  }
  std::printf("%s %.9f %.15g\n", std::filesystem::path(arguments[1]).stem().c_str(), best,
              std::accumulate(results.begin(), results.end(), 0.0));
}
