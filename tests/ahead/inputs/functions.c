#include <stdlib.h>

struct point {
  float x, y;
};

static double square(double x) { return x * x; }

double blend(double x, int n) { return square(x) + n; }

struct point flip(const struct point *point, long *calls) {
  ++*calls;
  return (struct point){point->y, point->x};
}

double look_up(const double *table, size_t index) { return table[index]; }
