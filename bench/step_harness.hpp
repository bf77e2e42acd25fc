// What the programs that time whole steps share. Each takes "name size steps", and prints rows of
// "name seconds checksum".
#pragma once

#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "backend.hpp"

namespace bench {

struct Job {
  const char* name;
  std::size_t size;
  int steps;
};

/// Counts a job's steps, and times all but the first quarter, until the device has finished them.
template <class B>
class Steps {
 public:
  explicit Steps(const Job& job) : job_(job) {}

  bool next() {
    ++number_;
    if (number_ == warm_up()) start_ = now();
    if (number_ == job_.steps) seconds_ = std::chrono::duration<double>(now() - start_).count();
    return number_ < job_.steps;
  }
  int number() const { return number_; }

  void print(double checksum) const {
    std::printf("%s %.9f %.15g\n", job_.name, seconds_ / (job_.steps - warm_up()), checksum);
  }

 private:
  static std::chrono::steady_clock::time_point now() {
    B::wait();
    return std::chrono::steady_clock::now();
  }
  int warm_up() const { return job_.steps / 4; }

  Job job_;
  int number_ = -1;
  std::chrono::steady_clock::time_point start_;
  double seconds_ = 0;
};

/// The weights make it depend on the elements' order.
template <class B, class Elements>
double checksum_of(const Elements& elements) {
  return B::read(elements, [&](const auto* data) {
    double total = 0;
    for (std::size_t i = 0; i < elements.size(); ++i) {
      total += std::fabs(static_cast<double>(data[i])) * static_cast<double>(i % 7 + 1);
    }
    return total;
  });
}

/// In [0, 1), and the same on every side.
IN_LOOPS inline double noise(std::uint64_t seed) {
  for (int round = 0; round < 3; ++round) seed = ((seed ^ (seed >> 29)) + 1) * 0x9e3779b97f4a7c15;
  return static_cast<double>(seed >> 11) * 0x1p-53;
}

inline int noise_below(std::size_t limit, std::uint64_t seed) {
  return static_cast<int>(noise(seed) * static_cast<double>(limit));
}

/// Inputs are made on the host, as if they had been read from a file.
template <class Make>
auto tabulate(std::size_t count, const Make& make) {
  std::vector<decltype(make(count))> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = make(i);
  return values;
}

inline int run_job(const std::map<std::string, void (*)(const Job&)>& workloads, int count,
                   char** arguments) {
  if (count != 4 || !workloads.contains(arguments[1])) {
    std::fprintf(stderr, "usage: %s NAME SIZE STEPS, where NAME is one of:", arguments[0]);
    for (const auto& workload : workloads) std::fprintf(stderr, " %s", workload.first.c_str());
    std::fputs("\n", stderr);
    return 2;
  }
  workloads.at(arguments[1])({arguments[1], std::stoul(arguments[2]), std::stoi(arguments[3])});
  return 0;
}

}  // namespace bench
