// Runs loops that depend on their thread's state, and prints what each gave.
#pragma once

#include <cstdio>
#include <cstring>
#include <ferry/ferry.hpp>
#include <vector>

constexpr std::size_t items = 20000;

/// Long enough that other threads take part.
inline double slowly(double x) {
  double s = x;
  for (int k = 0; k < 300; ++k) s = s * 0.5 + x;
  return s / 2;
}

/// Prints the mean of `work(i)` and where the items ran, or "refused".
template <class Work>
void show(const char* name, Work work) try {
  std::vector<double> out(items);
  ferry::for_each(items, [&](std::size_t i) { out[i] = slowly(work(i)); });
  double sum = 0;
  for (double x : out) sum += x;
  const bool alone = ferry::last_report().note.find("calling thread") != std::string::npos;
  std::printf("%s %g%s\n", name, sum / items, alone ? " alone" : "");
} catch (const ferry::Error& error) {
  std::printf("%s %s\n", name, std::strstr(error.what(), "a GPU cannot") ? "refused" : error.what());
}
