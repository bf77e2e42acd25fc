// Items that must stay scalar. A test finds the line that each note should name by its comment.
#include <atomic>
#include <cerrno>
#include <cmath>
#include <csetjmp>
#include <cstdlib>
#include <mutex>

#include "columns.h"

static double work(double x) {
  for (int k = 0; k < 100; ++k) x = x * x * 0.1 + 1;
  return x;
}

ITEM(takes_mutex) {
  static std::mutex mutex;
  std::lock_guard<std::mutex> lock(mutex);  // takes_mutex
  c->out[i] = work(c->x[i]);
}

ITEM(spins) {
  static std::atomic_flag busy;
  while (busy.test_and_set()) {}  // spins
  c->out[i] = work(c->x[i]);
  busy.clear();
}

thread_local double scratch[2];

ITEM(uses_thread_local) {
  scratch[c->key[i] % 2] = work(c->x[i]);  // uses_thread_local
  c->out[i] = scratch[c->key[i] % 2 * (c->parameter - 6)];
}

ITEM(reads_errno) {
  c->out[i] = work(c->x[i]) + errno * (c->parameter - 7);  // reads_errno
}

ITEM(jumps) {
  jmp_buf target;
  if (setjmp(target) == 0) longjmp(target, 1);  // jumps
  c->out[i] = work(c->x[i]);
}

double (*callback)(double) = work;

ITEM(calls_pointer) {
  c->out[i] = callback(work(c->x[i]));  // calls_pointer
}

ITEM(has_computed_goto) {
  static void* const labels[] = {&&negate, &&finish, &&twice};
  double x = work(c->x[i]);
  goto *labels[c->key[i] % 3];
twice:
  x *= 2;
negate:
  x = -x;
finish:
  c->out[i] = x;
}

double shared[2];

ITEM(shares_variable) {
  shared[c->parameter - 7] = work(c->x[i]);  // shares_variable
  c->out[i] = shared[c->count % 3];
}

ITEM(catches_after_writing) {
  c->out[i] += work(c->x[i]);
  try {
    if (c->key[i] % 50 == 0) throw 1;
  } catch (int) {
    c->out[i] += 1;
  }
}  // catches_after_writing

static long fibonacci(long n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

ITEM(only_recurses) {
  c->out[i] = fibonacci(c->key[i] % 12);  // only_recurses
}

ITEM(only_gathers) {
  long sum = 0;
  for (long k = 0; k < c->parameter; ++k) sum += c->key[i / 8 * c->parameter + k];  // only_gathers
  c->out[i] = sum;
}

ITEM(scales_its_row) {
  for (long k = 0; k < c->parameter / 2; ++k) c->out[i * (c->parameter / 2) + k] = 2 * c->x[i / 4 * (c->parameter / 2) + k];
}

ITEM(has_huge_array) {
  double values[100000];
  for (long k = 0; k < c->count; ++k) values[k * 300] = c->x[i] * k;
  c->out[i] = values[c->key[i] % c->count * 300];
}

ITEM(multiplies_matrices) {
  const float *left = reinterpret_cast<const float*>(c->x) + 16 * i, *right = reinterpret_cast<const float*>(c->key) + 16 * i;
  float product[16] = {};
  for (int row = 0; row < 4; ++row)
    for (int column = 0; column < 4; ++column)
      for (int k = 0; k < 4; ++k) product[4 * row + column] += left[4 * row + k] * right[4 * k + column];
  __builtin_memcpy(c->out + 8 * i, product, sizeof product);
}

ITEM(finds_most_of_its_row) {
  const int* row = reinterpret_cast<const int*>(c->key) + i * c->parameter;
  int most = 0;
  for (long k = 0; k < c->parameter; ++k) most = row[k] > most ? row[k] : most;
  c->out[i] = most;
}
