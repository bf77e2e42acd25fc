#include "show.h"

static int cells[40 * 64];

// For all that Clang knows, a store to `to` may change the width.
void add_one(int height, int width, int* to) {
#pragma omp parallel for
  for (int y = 0; y < height; ++y)
    for (int x = 0; x < width; ++x) to[y * width + x] += 1;
}

#ifndef ALONE
static int* kept;

// Each of these variables changes while its region runs.
int main(void) {
  int by_pointer = 1, by_name = 1, by_earlier_region = 1, *alias = &by_pointer;
#pragma omp parallel
#pragma omp single
  kept = &by_earlier_region;
#pragma omp parallel
  {
#pragma omp single
    *alias = 20, by_name = 300, *kept = 4000;
#pragma omp for
    for (int i = 0; i < 40 * 64; ++i) cells[i] = by_pointer + by_name + by_earlier_region;
  }
  add_one(40, 64, cells);
  SHOW(cells);
}
#endif
