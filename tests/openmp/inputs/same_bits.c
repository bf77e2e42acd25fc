// Short loops among threads, whose kernels round otherwise than the program's own code.
#include <math.h>

#include "show.h"

enum { n = 200 };
static double x[n], results[2][n];
static float total;

int main(void) {
  for (int i = 0; i < n; ++i) x[i] = 1.0 / (i + 3);
#pragma omp parallel
  for (int step = 0; step < 8; ++step) {
#pragma omp for
    for (int i = 0; i < 10; ++i)
      for (int k = 0; k < 20000; ++k) results[0][i] = sin(x[k % n] + (k != 0 ? 3 * results[0][i] : i));
#pragma omp for
    for (int i = 0; i < n; ++i) results[1][i] = erf(x[i] * i) + tgamma(x[i] + 1) * tgamma(x[i] + 2);
#pragma omp for reduction(+ : total)
    for (int i = 0; i < n; ++i) total += (float)x[i];
#pragma omp single
    SHOW(results), SHOW(total), total = 0;
  }
}
