#define _GNU_SOURCE
#include <ferry/ferry.h>
#include <omp.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_int workers_cores;

static void note_cores(size_t i, void *unused) {
  cpu_set_t cores;
  usleep(200);
  if (gettid() != getpid() && sched_getaffinity(0, sizeof cores, &cores) == 0) workers_cores = CPU_COUNT(&cores);
}

int main(void) {
  const char *description = ferry_device_at(0)->description;
  for (int k = 0; k < 1000 && workers_cores == 0 && atoi(description) > 1; ++k) ferry_for_each(64, note_cores, NULL);
  printf("%s, on %d cores of %d\n", description, workers_cores, omp_get_max_threads());
}
