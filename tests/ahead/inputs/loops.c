#include <ferry/ferry.h>
#include <math.h>
#include <stdio.h>

static const int primes[] = {2, 3, 5, 7};
int offset;

struct job {
  const double *const *scale; /* may be null */
  double *out;
};

static void fill(size_t i, void *context) {
  const struct job *job = context;
  job->out[i] = primes[i % 4] + offset + (job->scale ? (*job->scale)[i % 2] : 0);
}

static double draw(size_t i, void *context) {
  return ferry_uniform_from_bits(ferry_random_block(*(int *)context, i, 0).first);
}

static double wave(double x, void *context) { return sin(x * *(double *)context); }

static void count(size_t i, void *array) { ((int *)ferry_array_elements(array))[i] += i; }

static void show(int status, double value) {
  if (status) puts(ferry_last_error());
  printf("%.9f\n", value);
  fprintf(stderr, "%s\n", ferry_last_report()->note);
}

int main(void) {
  static double out[1000];
  const double scales[] = {100, 200}, *scale = scales;
  struct job jobs[] = {{&scale, out}, {NULL, out}, {&scale, out}};
  for (offset = 0; offset < 3; ++offset) {
    const int status = ferry_for_each(1000, fill, &jobs[offset]);
    show(status, out[0] + out[999]);
  }
  int seed = 7, status;
  double total = 0, frequency = 3;
  ferry_integral area;
  status = ferry_sum(1000, draw, &seed, &total), show(status, total);
  status = ferry_integrate(wave, &frequency, 0, 1, NULL, &area), show(status, area.value);

  ferry_array array;
  void *counts;
  status = ferry_create_array(1000, sizeof(int), &array) || ferry_for_each(1000, count, &array) ||
           ferry_for_each(1000, count, &array) || ferry_open_array(&array, 0, &counts);
  show(status, ((int *)counts)[999]);
  ferry_close_array(&array);
  ferry_free_array(&array);
}
