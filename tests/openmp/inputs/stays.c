#include <fenv.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>

#include "show.h"

enum { n = 600, threads = 3 };
static long out[n], slots[threads];
static int flags[n], turn;
static _Thread_local long calls;

static void stamp(long* scratch) {
#pragma omp for schedule(static)  // stays: different values
  for (int i = 0; i < n; ++i) out[i] += ++*scratch;
}

static int is_ready(int i) { return __atomic_load_n(&flags[i], __ATOMIC_ACQUIRE); }

static void misuse_reductions(void) {
  long sum = 0, few = 0, teams = 0, peak = 0, records = 0, busiest = 0, peaks = 0;
#pragma omp parallel for reduction(+ : sum)  // stays: an earlier one left in a private variable
  for (int i = 0; i < n; ++i) out[i] = sum += i;
#pragma omp parallel for reduction(+ : few)  // stays: an earlier one left in a private variable
  for (int i = 0; i < n; ++i)
    if (few < 3 && out[i] % 5 == 0) ++few;
#pragma omp parallel for reduction(+ : teams)
  for (int i = 0; i < n; ++i) teams = 1;
#pragma omp parallel for reduction(max : peak) reduction(+ : records)  // stays: an earlier one left in a private variable
  for (int i = 0; i < n; ++i)
    if (out[i] % 1009 > peak) peak = out[i] % 1009, ++records;
#pragma omp parallel for reduction(max : busiest) reduction(+ : peaks)
  for (int i = 0; i < n; ++i) {
    busiest += out[i];
    if (out[i] > peaks) peaks = out[i];
  }
  printf("%ld %ld %ld %ld %ld %ld %ld\n", sum, few, teams, peak, records, busiest, peaks);
}

static void use_float_state(void) {
#pragma omp parallel
  {
    fesetround(omp_get_thread_num() == 1 ? FE_UPWARD : FE_TONEAREST);
#pragma omp for schedule(static)  // stays: different floating-point modes
    for (int i = 0; i < n; ++i) out[i] += lrint(i + 0.25);
    fesetround(FE_TONEAREST);
  }
#pragma omp parallel
  {
    feclearexcept(FE_ALL_EXCEPT);
#pragma omp for schedule(static)  // stays: floating-point flags
    for (int i = 0; i < n; ++i) out[i] += 1.0 / (i - 500) > 1;
    slots[omp_get_thread_num()] = fetestexcept(FE_DIVBYZERO);
  }
  SHOW(out), SHOW(slots);
}

int main(void) {
  misuse_reductions(), use_float_state();
  long state = 1, history[2] = {1, 2};
#pragma omp parallel for schedule(static) firstprivate(state)  // stays: an earlier one left in a private variable
  for (int i = 0; i < n; ++i) out[i] = state = state * 5 % 1009;
#pragma omp parallel for schedule(static) firstprivate(history)  // stays: an earlier one left in a private array
  for (int i = 0; i < n; ++i) out[i] += history[i % 2] = history[(i + 1) % 2] * 3 % 101;
#pragma omp parallel for schedule(static)  // stays: thread's number
  for (int i = 0; i < n; ++i) slots[omp_get_thread_num()] += i;
#pragma omp parallel for schedule(static, 1)  // stays: may write to one place
  for (int i = 0; i < n; ++i) slots[i % threads] += i;
#pragma omp parallel for schedule(static)  // stays: calls, of which each thread has its own
  for (int i = 0; i < n; ++i) out[i] += ++calls;
#pragma omp parallel for schedule(static)  // stays: from the number of threads
  for (int i = 0; i < n; ++i) out[i] += i % (n / omp_get_num_threads()) == 0 ? 0 : out[i - 1] % 13;
#pragma omp parallel for ordered  // stays: ordered
  for (int i = 1; i < n; ++i) {
#pragma omp ordered
    out[i] += out[i - 1] % 7;
  }
#pragma omp parallel for schedule(static)  // stays: may wait for another
  for (int i = 0; i < n; ++i) {
    while (i != 0 && !is_ready(i - 1)) {
    }
    if (i != 0) out[i] ^= out[i - 1];
    __atomic_store_n(&flags[i], 1, __ATOMIC_RELEASE);
  }
#pragma omp parallel
  {
    long scratch = 0;
    for (int pass = 0; pass < 4; ++pass) stamp(&scratch);

    // Each thread waits for the one before it to finish the loop.
    while (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) != omp_get_thread_num()) {
    }
#pragma omp for schedule(static) nowait  // stays: do not reach it together
    for (int i = 1; i < n; ++i) out[i] += out[i - 1] % 11;
    __atomic_fetch_add(&turn, 1, __ATOMIC_RELEASE);
  }
  SHOW(out), SHOW(slots);
}
