/* The lattice of Cox, Ross and Rubinstein. The last step uses the European formula, which removes most of
   the lattice's oscillation around the true value. */
#include <math.h>

#include "option.h"

static double larger(double a, double b) { return a > b ? a : b; }

double lattice_value(const struct option* o, int steps) {
  double sign = o->kind == 'C' ? 1 : -1;
  double dt = o->years / steps;
  double up = exp(o->volatility * sqrt(dt));
  double chance_up = (exp((o->rate - o->dividend) * dt) - 1 / up) / (up - 1 / up);
  double discount = exp(-o->rate * dt);
  double weight_up = discount * chance_up, weight_down = discount - weight_up;
  double spot[most_steps], value[most_steps];

  for (int i = 0; i < steps; i++) {
    spot[i] = o->spot * pow(up, 2 * i - (steps - 1));
    value[i] = larger(european_value(o, spot[i], dt), sign * (spot[i] - o->strike));
  }
  for (int nodes = steps - 1; nodes > 0; nodes--) {
    for (int i = 0; i < nodes; i++) {
      spot[i] *= up;
      value[i] = larger(weight_down * value[i] + weight_up * value[i + 1], sign * (spot[i] - o->strike));
    }
  }
  return value[0];
}
