// A function with one argument fixed, kept in a std::function, and tabulated in parallel.
//   ferry c++ -O2 bound_function.cc -o bound_function && ./bound_function
#include <ferry/ferry.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <vector>

double planck(double frequency, double temperature) {
  return std::pow(frequency, 3) / std::expm1(frequency / temperature);
}

int main() {
  std::function<double(double)> spectrum = std::bind(planck, std::placeholders::_1, 10.0);

  std::vector<double> power(100000);
  ferry::for_each(power.size(), [&](std::size_t i) { power[i] = spectrum(0.001 * (i + 1)); });

  const auto peak = std::max_element(power.begin(), power.end()) - power.begin();
  std::printf("The spectrum peaks at %.3f\n", 0.001 * (peak + 1));
}
