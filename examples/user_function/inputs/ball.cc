#include <cmath>

constexpr double drag = 0.02, gravity = 9.81, step = 0.001;

double distance(double speed, double angle) {
  double x = 0, y = 0;
  double across = speed * std::cos(angle * M_PI / 180), up = speed * std::sin(angle * M_PI / 180);
  do {
    const double slowing = 1 - step * drag * std::sqrt(across * across + up * up);
    across *= slowing;
    up = up * slowing - step * gravity;
    x += step * across;
    y += step * up;
  } while (y >= 0);
  return x - y * across / up;
}
