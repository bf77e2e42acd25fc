#include "field.h"

#include <math.h>

void potential(const struct charge *charges, int count, const double *heights, int n, double *out) {
  for (int i = 0; i < n; ++i) {
    double sum = 0;
    for (int k = 0; k < count; ++k) {
      const struct charge *c = &charges[k];
      sum += c->amount / sqrt(c->x * c->x + c->y * c->y + heights[i] * heights[i]);
    }
    out[i] = sum;
  }
}
