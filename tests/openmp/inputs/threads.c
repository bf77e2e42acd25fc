// What each thread holds after a static loop depends on which iterations were its own.
#include <omp.h>

#include "show.h"

enum { n = 50000, threads = 3 };
static int height[n], lowest[threads], places[threads], tallies[threads][4], latest[threads], ends[threads];
static long sums[threads], cyclic_sums[threads];

static void smooth(int* to) {
  int window[3];
#pragma omp for
  for (int i = 0; i < n - 2; ++i) {
    for (int k = 0; k < 3; ++k) window[k] = height[i + k];
    to[i] = window[i % 3] + window[2];
  }
}

int main(void) {
  static int smoothed[n];
  for (long k = 0; k < n; ++k) height[k] = (k + 31) * (k + 77) % 1009;
  int last = 0;
#pragma omp parallel
  {
    const int me = omp_get_thread_num();
    int low = 2000 + me, place = -1, seen = -1, tally[4] = {me};
    long sum = me, cyclic_sum = 0;
#pragma omp for schedule(static) nowait
    for (int i = 0; i < n; ++i) {
      if (height[i] < low) low = height[i], place = i;
      if (height[i] == 500) seen = i;
      sum += height[i];
    }
#pragma omp for schedule(static) nowait
    for (int i = 0; i < n; ++i) ++tally[height[i] % 4];
#pragma omp for schedule(static, 30) lastprivate(last)
    for (int i = 0; i < n; ++i) cyclic_sum += last = height[i];
    lowest[me] = low, places[me] = place, latest[me] = seen, sums[me] = sum, cyclic_sums[me] = cyclic_sum;
    for (int k = 0; k < 4; ++k) tallies[me][k] = tally[k];

    int few = 0;
#pragma omp for schedule(static)
    for (int i = 0; i < 2; ++i) few += height[i];
    ends[me] = few;

    for (int pass = 0; pass < 200; ++pass) {
#pragma omp single
      height[pass] += smoothed[pass] % 7;
      if (pass % 50 == 0) smooth(smoothed);
    }
  }
  SHOW(lowest), SHOW(places), SHOW(latest), SHOW(sums), SHOW(cyclic_sums), SHOW(tallies), SHOW(ends), SHOW(last), SHOW(smoothed);
}
