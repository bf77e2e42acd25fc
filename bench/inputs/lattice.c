// An American put on a binomial lattice.
#include <math.h>

enum { STEPS = 128, STRIKE = 100 };
static const double RATE = 0.03;

static double larger(double a, double b) { return a > b ? a : b; }

double f(double x) {
  double up = exp((0.1 + 0.3 * x) * sqrt(1.0 / STEPS));
  double discount = exp(-RATE / STEPS);
  double p = (1 / discount - 1 / up) / (up - 1 / up);
  double price[STEPS + 1], value[STEPS + 1];
  double node = (80 + 40 * x) * pow(up, -STEPS);
  for (int j = 0; j <= STEPS; ++j) {
    price[j] = node, value[j] = larger(STRIKE - node, 0);
    node = node * up * up;
  }
  for (int step = STEPS - 1; step >= 0; --step) {
    for (int j = 0; j <= step; ++j) {
      price[j] = price[j] * up;
      value[j] = larger(discount * (p * value[j + 1] + (1 - p) * value[j]), STRIKE - price[j]);
    }
  }
  return value[0];
}
