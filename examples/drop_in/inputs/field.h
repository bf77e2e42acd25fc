#pragma once

struct charge {
  double x, y, amount;
};

void potential(const struct charge *charges, int count, const double *heights, int n, double *out);
