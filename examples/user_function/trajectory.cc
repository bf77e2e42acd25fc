// Finds the angle at which a ball flies furthest. The program's user describes the flight as
// distance(speed, angle), in a .lua or a .cc file. Any compiler can build this.
#include <ferry/ferry.hpp>

#include <algorithm>
#include <cstdio>
#include <vector>

int main(int count, char** arguments) try {
  if (count != 2) {
    std::fputs("usage: trajectory FILE.lua|FILE.cc\n", stderr);
    return 2;
  }
  const auto distance = ferry::load({arguments[1]}).function<double(double, double)>("distance");

  constexpr double speed = 30;
  std::vector<double> angles(9000);
  for (std::size_t i = 0; i < angles.size(); ++i) angles[i] = 0.01 * static_cast<double>(i + 1);
  const std::vector<double> distances = ferry::map(distance, speed, angles);

  const auto best = std::max_element(distances.begin(), distances.end());
  std::printf("furthest at %.1f degrees: %.2f m\n", angles[best - distances.begin()], *best);
  std::printf("at 45 degrees: %.2f m\n", distance(speed, 45));
} catch (const std::exception& problem) {
  std::fprintf(stderr, "trajectory: %s\n", problem.what());
  return 1;
}
