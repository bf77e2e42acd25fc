// Heat spreads through a plate. This is plain OpenMP: nothing here knows of ferry.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

static double step(int n, double* next, const double* now) {
  double change = 0;
#pragma omp parallel for reduction(max : change)
  for (int y = 1; y < n - 1; ++y) {
    for (int x = 1; x < n - 1; ++x) {
      const int at = y * n + x;
      next[at] = 0.25 * (now[at - n] + now[at - 1] + now[at + 1] + now[at + n]);
      const double rise = next[at] - now[at];
      if (rise > change) change = rise;
    }
  }
  return change;
}

int main(int argc, char** argv) {
  const int n = argc > 1 ? atoi(argv[1]) : 1000, steps = argc > 2 ? atoi(argv[2]) : 500;
  if (n < 16 || n > 40000) return fprintf(stderr, "usage: heat [SIDE [STEPS]], with a side from 16 to 40000\n"), 2;
  double *now = calloc((size_t)n * n, sizeof *now), *next = calloc((size_t)n * n, sizeof *next);
  if (now == NULL || next == NULL) return fprintf(stderr, "heat: no memory\n"), 1;
  for (int x = 0; x < n; ++x) now[x] = next[x] = 100;

  const double start = omp_get_wtime();
  double change = 0;
  for (int k = 0; k < steps; ++k) {
    change = step(n, next, now);
    double* old = now;
    now = next, next = old;
  }
  printf("%.6f degrees ten rows from the hot edge; the last step added at most %.6f\n", now[10 * n + n / 2], change);
  fprintf(stderr, "%s: %d steps in %.2f s\n", argv[0], steps, omp_get_wtime() - start);
  free(now);
  free(next);
}
