#ifndef OPTION_H
#define OPTION_H

#ifdef __cplusplus
extern "C" {
#endif

struct option {
  double spot, strike;
  double rate, dividend, volatility; /* per year, continuously compounded */
  double years;
  char kind; /* 'C' for a call, 'P' for a put */
};

enum { most_steps = 512 };

/* The value of an American option. */
double price(const struct option* o);

/* Its value on a binomial lattice of up to most_steps steps. */
double lattice_value(const struct option* o, int steps);

/* Its value at a given spot, with `years` to run, if it could not be exercised early. */
double european_value(const struct option* o, double spot, double years);

#ifdef __cplusplus
}
#endif

#endif
