/* The formula of Black, Scholes and Merton. */
#include <math.h>

#include "option.h"

static double normal_cdf(double x) { return erfc(-x / sqrt(2.0)) / 2; }

double european_value(const struct option* o, double spot, double years) {
  double sign = o->kind == 'C' ? 1 : -1;
  double forward = spot * exp((o->rate - o->dividend) * years);
  double deviation = o->volatility * sqrt(years);
  double above = log(forward / o->strike) / deviation + deviation / 2;
  double expected = forward * normal_cdf(sign * above) - o->strike * normal_cdf(sign * (above - deviation));
  return sign * exp(-o->rate * years) * expected;
}
