#include "show.h"

enum { many = 4000, few = 10 };
static unsigned seeds[many];
static long rows[few][300];

int main(void) {
  for (int step = 0; step < 6; ++step) {
#pragma omp parallel for
    for (int i = 0; i < few; ++i)
      for (int k = 0; k < 200000; ++k) seeds[i] = (seeds[i] ^ seeds[i] >> 7) * 69069 + i;
  }
  for (int step = 0; step < 6; ++step) {
#pragma omp parallel for
    for (int i = 0; i < many; ++i)
      for (int k = 0; k < 500; ++k) seeds[i] = (seeds[i] ^ seeds[i] >> 7) * 69069 + i;
  }
#pragma omp parallel
  for (int step = 0; step < 6; ++step) {
#pragma omp master
    seeds[many - 1] += step;
#pragma omp for nowait schedule(static)
    for (int i = 0; i < few; ++i)
      for (int k = 0; k < 300; ++k) rows[i][k] += seeds[i] + k;
#pragma omp for ordered schedule(static)
    for (int i = 1; i < few; ++i) {
#pragma omp ordered
      seeds[many / 2] = seeds[many / 2] * 3 + i;
    }
  }
  SHOW(seeds), SHOW(rows);
}
