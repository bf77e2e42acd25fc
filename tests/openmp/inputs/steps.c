// A simulation's step: many temporaries, a loop over one face of a grid, and loops over its inside.
#include <stdio.h>
#include <stdlib.h>

int side = 100, length = 10000, halo = 2;

int main(void) {
  double* grid = malloc(sizeof(double) * side * side * side);
#pragma omp parallel for
  for (int i = 0; i < side * side * side; ++i) grid[i] = 1;
  double total = 0;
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
#pragma omp parallel for collapse(2)
    for (int y = halo; y < side * side - halo; ++y)
      for (int x = halo; x < side - halo; ++x) grid[y * side + x] += 1;
#pragma omp parallel for collapse(3)
    for (int z = halo; z < side - halo; ++z)
      for (int y = halo; y < side - halo; ++y)
        for (int x = halo; x < side - halo; ++x) grid[(z * side + y) * side + x] += 1;
#pragma omp parallel for
    for (int y = halo; y < side * side - halo; ++y)
      for (int x = 0; x < halo; ++x) grid[y * side + halo - 1 - x] = grid[y * side + halo + x];
#pragma omp parallel for reduction(+ : total)
    for (int i = 0; i < 1 << 19; ++i) total += grid[i + side * side * side - (1 << 19)];
    for (int k = 0; k < 80; ++k) free(temporaries[k]);
  }
  printf("%g %g %.0f\n", grid[5 * side * side + 7], grid[side], total);
}
