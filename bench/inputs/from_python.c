#include <math.h>

enum { DEPTH = 64 };

double black_scholes(double spot, double strike, double rate, double sigma, double years) {
  double deviation = sigma * sqrt(years);
  double upper = (log(spot / strike) + rate * years) / deviation + 0.5 * deviation;
  double owed = strike * exp(-rate * years), scale = -0.7071067811865476;
  return 0.5 * (spot * erfc(scale * upper) - owed * erfc(scale * (upper - deviation)));
}

// An American put.
double lattice(double spot, double strike, double rate, double sigma, double years) {
  double jump = sigma * sqrt(years / DEPTH), rise = exp(jump), growth = exp(rate * years / DEPTH);
  double chance = (growth * rise - 1) / (rise * rise - 1);
  double if_up = chance / growth, if_down = (1 - chance) / growth, bottom = spot * exp(-DEPTH * jump);
  double worth[DEPTH + 2];
  for (int node = 0; node < DEPTH + 2; ++node) worth[node] = 0;
  for (int level = DEPTH; level >= 0; --level) {
    double price = bottom;
    for (int node = 0; node <= level; ++node) {
      double held = if_up * worth[node + 1] + if_down * worth[node];
      worth[node] = held > strike - price ? held : strike - price;
      price *= rise * rise;
    }
    bottom *= rise;
  }
  return worth[0];
}

// Kepler's equation.
double newton(double mean, double eccentricity) {
  double anomaly = 3.141592653589793;
  for (int turn = 0; turn < 50; ++turn) {
    double step = (anomaly - eccentricity * sin(anomaly) - mean) / (1 - eccentricity * cos(anomaly));
    anomaly -= step;
    if (fabs(step) < 1e-12) break;
  }
  return anomaly;
}
