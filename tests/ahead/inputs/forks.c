#define _GNU_SOURCE
#include <ferry/ferry.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_int arrived;

/* Ends only if the items run at the same time. */
static void meet(size_t i, void *count) {
  for (++arrived; arrived < *(int *)count;) sched_yield();
}

static int run(int count) {
  arrived = 0;
  return ferry_for_each(count, meet, &count);
}

int main(void) {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  const int count = CPU_COUNT(&cores) > 1 ? 2 : 1;
  for (int round = 0; round < 20; ++round) {
    int status = run(count);
    if (status != 0) return status;
    if (fork() == 0) return alarm(50), run(count);
    if (wait(&status) < 0 || status != 0) return 1;
  }
  puts("done");
}
