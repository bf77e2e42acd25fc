#include <cmath>
#include <stdexcept>

double root(double x) {
  if (x < 0) throw std::domain_error("no real root");
  return std::sqrt(x);
}
