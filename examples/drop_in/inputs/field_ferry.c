#include <ferry/ferry.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "field.h"

struct job {
  const struct charge *charges;
  int count;
  const double *heights;
  double *out;
};

static void one_point(size_t i, void *context) {
  const struct job *job = context;
  double sum = 0;
  for (int k = 0; k < job->count; ++k) {
    const struct charge *c = &job->charges[k];
    sum += c->amount / sqrt(c->x * c->x + c->y * c->y + job->heights[i] * job->heights[i]);
  }
  job->out[i] = sum;
}

void potential(const struct charge *charges, int count, const double *heights, int n, double *out) {
  struct job job = {charges, count, heights, out};
  if (ferry_for_each(n, one_point, &job) != 0) {
    fprintf(stderr, "%s\n", ferry_last_error());
    exit(1);
  }
}
