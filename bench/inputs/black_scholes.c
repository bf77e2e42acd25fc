#include <math.h>

static const struct { double strike, rate, volatility, years; } market = {100, 0.03, 0.25, 1.5};

static double normal_cdf(double z) {
  double t = 1 / (1 + 0.2316419 * fabs(z));
  double series = t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))));
  double tail = 0.3989422804014327 * exp(-z * z / 2) * series;
  return z < 0 ? tail : 1 - tail;
}

double f(double x) {
  double spot = 50 + 100 * x, spread = market.volatility * sqrt(market.years);
  double d1 = (log(spot / market.strike) + market.rate * market.years) / spread + spread / 2;
  return spot * normal_cdf(d1) - market.strike * exp(-market.rate * market.years) * normal_cdf(d1 - spread);
}
