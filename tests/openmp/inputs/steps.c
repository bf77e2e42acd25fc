// A simulation's step: many temporaries, and a loop over one face of a grid.
#include <stdio.h>
#include <stdlib.h>

int side = 100, length = 10000;

int main(void) {
  double* grid = malloc(sizeof(double) * side * side * side);
#pragma omp parallel for
  for (int i = 0; i < side * side * side; ++i) grid[i] = 1;
  for (int step = 1; step <= 4; ++step) {
    fprintf(stderr, "step %d\n", step);
    double* temporaries[80];
    for (int k = 0; k < 80; ++k) {
      double* one = temporaries[k] = malloc(sizeof(double) * length);
#pragma omp parallel for
      for (int i = 0; i < length; ++i) one[i] = i;
    }
#pragma omp parallel for
    for (int z = 0; z < side; ++z)
      for (int x = 0; x < side; ++x) grid[z * side * side + x] += grid[(z * side + 1) * side + x];
    for (int k = 0; k < 80; ++k) free(temporaries[k]);
  }
  printf("%g %g\n", grid[5 * side * side + 7], grid[side]);
}
