// Iterations that share data by their thread's range, and look-alikes that do not.
#include <omp.h>
#include <string.h>

#include "show.h"

enum { n = 3000, threads = 3, share = n / threads, width = 50 };
static long x[n], out[n], totals[threads], rows[threads][width], grid[n / width][width];
static int owner[n], shuffled[n], level[n];
static long *links[n], low, middle, high;
struct {
  int threads;
} settings = {threads};

// These are not inlined, as if they were in another file.
__attribute__((noinline)) int owner_of(int i) { return owner[i]; }
__attribute__((noinline)) void add_to(long* total, long term) { *total += term; }
__attribute__((noinline)) void add_at(int part, long term) { totals[part] += term; }
__attribute__((noinline)) void add_for(int i) { totals[i / share] += x[i]; }
__attribute__((noinline)) void set_cell(int row, int column) { grid[row][column] += row - column; }
__attribute__((noinline)) int counted_place(int i) { return __atomic_fetch_add(&high, 1, 0), shuffled[i]; }

static void scatter(int count, const int* places) {
#pragma omp parallel for  // stays: rely on the schedule
  for (int i = 0; i < count; ++i) out[places[i]] += x[i];
}

// The sharing begins far into each thread's range, or is through a flag.
static void share_by_known_ranges(void) {
  enum { many = 900000, late = 250000 };
  static int thread_of[many], places[many], has_begun[threads];
  static long sums[many];
  for (int i = 0; i < many; ++i) places[i] = i < 3 * late ? i : i / 4 % threads * 4;
#pragma omp parallel for schedule(static, 4)  // stays: drop the chunk size
  for (int i = 0; i < many; ++i) sums[places[i]] = sums[places[i]] % 1009 * 3 + i;
#pragma omp parallel for schedule(static, 1)  // stays: drop the chunk size
  for (int i = 0; i < n; ++i) out[i] += has_begun[shuffled[i] % threads], has_begun[shuffled[i] % threads] = 1;
  omp_set_schedule(omp_sched_static, 4);
#pragma omp parallel for schedule(runtime)  // stays: drop the chunk size
  for (int i = 0; i < many; ++i) sums[places[i]] += sums[places[i]] % 7 + i;
#pragma omp parallel
  {
    int turn = 0;
#pragma omp for schedule(static)  // stays: thread's number
    for (int i = 0; i < many; ++i) thread_of[i] = omp_get_thread_num();
#pragma omp for schedule(static)  // stays: an earlier loop of its length
    for (int i = 0; i < many; ++i)
      if (i % (many / threads) >= late) totals[thread_of[i]] = totals[thread_of[i]] % 1009 * 3 + i;
#pragma omp for schedule(static)  // stays: an earlier one left
    for (int i = 0; i < many - threads; ++i) places[i] = turn++ < late ? i : i - turn + 1;
#pragma omp for schedule(static)  // stays: an earlier loop of its length
    for (int i = 0; i < many - threads; ++i) sums[places[i]] = sums[places[i]] % 1009 * 3 + i;
    int first = n;
#pragma omp for schedule(static)
    for (int i = 0; i < n; ++i) turn += x[i];
#pragma omp for schedule(static)
    for (int i = 0; i < n; ++i) out[shuffled[i]] += x[i];
#pragma omp for schedule(static)
    for (int i = 0; i < n; ++i) first = i < first ? i : first;
    places[first] = turn;
#pragma omp for schedule(static)  // stays: an earlier loop of its length
    for (int i = 0; i < n; ++i) out[shuffled[i]] += x[i];
  }
#pragma omp target teams distribute parallel for schedule(static, 1)
  for (int i = 0; i < n; ++i) out[shuffled[i]] += x[i];
  SHOW(sums), SHOW(totals), SHOW(out), SHOW(places);
}

int main(void) {
  for (int i = 0; i < n; ++i) x[i] = i * 7919 % 1009, owner[i] = i / share, shuffled[i] = i * 7 % n;

#pragma omp parallel for schedule(static)  // stays: rely on the schedule to give them to one thread, at shares.c:73
  for (int i = 0; i < n; ++i) totals[i / (n / settings.threads)] += x[i];
#pragma omp parallel for num_threads(3)  // stays: rely on the schedule
  for (int i = 0; i < n; ++i) totals[i * 3 / n] ^= x[i];
#pragma omp parallel for  // stays: rely on the schedule
  for (int i = 0; i < n; ++i) totals[(int)((i + 0.5) / share)] = x[i];
#pragma omp parallel for schedule(static)  // stays: rely on the schedule to give them to one thread, at shares.c:79
  for (int i = 0; i < n; ++i) totals[owner[i]] += x[i];
#pragma omp parallel for  // stays: rely on the schedule
  for (int i = 0; i < n; ++i) rows[i / share][x[i] % width] += i;
#pragma omp parallel for collapse(2)  // stays: rely on the schedule
  for (int part = 0; part < threads; ++part)
    for (int k = 0; k < share; ++k) totals[part] += x[part * share + k];
#pragma omp parallel for  // stays: rely on the schedule
  for (int i = 0; i < n; ++i) {
    if (i < share) ++low;
    if (i >= share && i < 2 * share) middle += x[i];
  }
#pragma omp parallel for  // stays: rely on the schedule
  for (int i = 0; i < n; ++i) out[i] = x[i] + (i % share != 0 ? out[i - 1] : 0);
#pragma omp parallel for  // stays: rely on the schedule
  for (int i = 0; i < n; ++i) {
    if (i != 0 && owner[i - 1] == owner[i]) out[i] += *links[i - 1];
    links[i] = &x[shuffled[i]];
  }
#pragma omp parallel for schedule(static, 1)  // stays: drop the chunk size
  for (int i = threads; i < n; ++i) out[i] += out[i - threads] % 7;
#pragma omp parallel for  // stays: rely on the schedule
  for (int i = 0; i < n; ++i) {
    memcpy(rows[owner[i]], &x[i / 2], sizeof rows[0]);
    out[i] += rows[owner[i]][i % width];
  }
#pragma omp parallel for  // stays: rely on the schedule
  for (int i = 0; i < n; ++i) totals[owner_of(i)] += x[i];
#pragma omp parallel for  // stays: rely on the schedule
  for (int i = 0; i < n; ++i) add_to(&totals[i / share], x[i]);
#pragma omp parallel for  // stays: rely on the schedule
  for (int i = 0; i < n; ++i) add_at(i / share, x[i]);
#pragma omp parallel for  // stays: rely on the schedule to give them to one thread, in add_for
  for (int i = 0; i < n; ++i) add_for(i);
#pragma omp parallel for  // stays: rely on the schedule
  for (int i = 0; i < n; ++i) out[i] += __atomic_fetch_add(&totals[i / share], 1, __ATOMIC_RELAXED);
  scatter(100, shuffled), scatter(n, owner);
  SHOW(totals), SHOW(rows), SHOW(out), SHOW(low), SHOW(middle);
  share_by_known_ranges();

#pragma omp parallel for schedule(static)
  for (int i = 0; i < n; ++i) out[shuffled[i]] += x[i];
#pragma omp parallel for
  for (int i = 0; i < n; ++i) out[counted_place(i)] += x[i];
#pragma omp parallel for
  for (int i = 0; i < n; ++i) grid[i / width][i % width] += x[i];
#pragma omp parallel for collapse(2)
  for (int row = 0; row < n / width; ++row)
    for (int column = 0; column < width; ++column) set_cell(row, column);
#pragma omp parallel for
  for (int i = 0; i < n; i += 200) out[i / 200] += x[i];
#pragma omp parallel for
  for (int i = 1; i < n - 1; ++i)
    if (i % 2 == 0) out[i] += out[i - 1] - out[i + 1];
#pragma omp parallel for
  for (int i = 0; i < n; ++i) {
#pragma omp atomic
    totals[i / share] += x[i];
  }
#pragma omp parallel for
  for (int i = 0; i < n; ++i)
    if (level[owner[i]] == 0 && x[i] > 5) level[owner[i]] = 2;
  SHOW(out), SHOW(grid), SHOW(totals), SHOW(level), SHOW(high);
}
