#define _GNU_SOURCE
#include <ferry/ferry.h>
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { count = 64 };

static void note_thread(size_t i, void *threads) {
  usleep(200);
  ((pid_t *)threads)[i] = gettid();
}

/* Whether every item runs, and some loop uses a second thread where there is a second core. */
static int spreads(void) {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  for (int attempt = 0; attempt < 100; ++attempt) {
    pid_t threads[count] = {0};
    int others = 0;
    if (ferry_for_each(count, note_thread, threads) != 0) return 0;
    for (int i = 0; i < count; ++i) {
      if (threads[i] == 0) return 0;
      others += threads[i] != gettid();
    }
    if (others != 0 || CPU_COUNT(&cores) == 1) return 1;
  }
  return 0;
}

int main(void) {
  for (int round = 0; round < 20; ++round) {
    int status = 0;
    if (!spreads()) return 1;
    if (fork() == 0) return alarm(50), !spreads();
    if (wait(&status) < 0 || status != 0) return 2;
  }
  puts("done");
}
