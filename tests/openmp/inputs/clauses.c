#include <omp.h>

#include "show.h"

enum { n = 40001 };
static long cell[n];
static unsigned char bits[n / 8 + 1];
int bin_count = 5;

static long row_total(int row) {
  long total = 0;
#pragma omp parallel for reduction(+ : total) schedule(dynamic)  // inside
  for (int k = 0; k < 100; ++k) total += cell[row * 100 + k];
  return total;
}

static long twice(long x) { return 2 * x; }
static long negated(long x) { return -x; }
long (*changes[])(long) = {twice, negated};
int whose_turn(void) { return omp_get_thread_num(); }

int main(void) {
#pragma omp parallel for schedule(dynamic, 100)  // items: 40001
  for (unsigned i = 0; i < n; ++i) cell[i] = 7919L * i * omp_get_num_threads() + 3;
#pragma omp parallel for simd collapse(2)
  for (int row = 99; row >= 0; row -= 3)
    for (long* p = cell; p < cell + 400; p += 7) p[row * 400] %= 1009;
#pragma omp parallel for
  for (int i = 0; i < n; ++i) cell[i] = changes[i % 2](changes[i % 2](cell[i]));
  SHOW(cell);

#pragma omp parallel for schedule(dynamic, 8)  // items: 5001
  for (int i = 0; i < n; ++i) bits[i / 8] = bits[i / 8] << 1 | (cell[i] % 3 == 0);
  SHOW(bits);

  long sum = 5, least = 1 << 30, bins[8] = {0};
  int all = 1, i, last, weights[3] = {1, 2, 3};
#pragma omp parallel for reduction(+ : sum) reduction(min : least) reduction(&& : all) firstprivate(weights) lastprivate(i, last)
  for (i = 1; i < n; i += 2) {
    sum += last = weights[i % 3] * (cell[i] % 100);
    if (cell[i] < least) least = cell[i];
    all = all && cell[i] != 7;
  }
#pragma omp parallel for reduction(+ : bins[2 : bin_count]) schedule(static, 7)
  for (int k = 0; k < n; ++k) bins[2 + cell[k] % bin_count] += k;
  printf("%ld %ld %d %d %d\n", sum, least, all, i, last);
  SHOW(bins);

  long count = 0, largest = 0;
#pragma omp parallel for
  for (int row = 0; row < 400; ++row) {
    const long total = row_total(row);
#pragma omp atomic
    count += total % 5;
#pragma omp critical
    if (total > largest) largest = total;
  }
#pragma omp target teams distribute parallel for schedule(static, 1) reduction(+ : count) map(tofrom : count)
  for (int k = 0; k < n; ++k) count += cell[k] & 1;
#pragma omp target teams distribute
  for (int k = 0; k < n; ++k) cell[k] += count;
  printf("%ld %ld\n", count, largest);

  // A team of one runs in order.
#pragma omp parallel for if (count < 0)  // inside
  for (int k = 1; k < n; ++k) cell[k] += cell[k - 1] % 3;
#pragma omp parallel for num_threads(1)  // inside
  for (int k = 1; k < n; ++k) cell[k] += cell[k - 1] % 5;
  SHOW(cell);
}
