// On the CPU, these loops pass between their kernels, one thread and a team as their lengths change.
#include <math.h>

#include "show.h"

enum { most = 60000 };
static long counts[most];
static double roots[most];

static void step(int length, int turn) {
  int last = -1;
#pragma omp parallel for lastprivate(last)
  for (int i = 0; i < length; ++i) counts[i] += (last = i) ^ turn;
#pragma omp parallel
  {
#pragma omp for nowait
    for (int i = 0; i < length; ++i) roots[i] = sqrt((double)counts[i]);
#pragma omp for
    for (int i = 0; i < length; ++i) counts[i] += (long)roots[i] + last;
  }
}

int main(void) {
  for (int turn = 0; turn < 40; ++turn) step(10 + turn % 7, turn);
  for (int turn = 0; turn < 120; ++turn) step(turn % 4 == 0 ? 3 : most / (1 + turn % 5), turn);
  SHOW(counts);
}
