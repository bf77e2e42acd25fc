#define _GNU_SOURCE
#include <ferry/ferry.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void one(size_t i, void *out) { ((int *)out)[i] = 1; }
static void two(size_t i, void *out) { ((int *)out)[i] = 2; }
static void three(size_t i, void *out) { ((int *)out)[i] = 3; }

int main(int count, char **words) {
  static int out[3][100];
  void (*const bodies[])(size_t, void *) = {one, two, three};
  if (count > 1) signal(SIGCHLD, SIG_IGN);
  for (int k = 0; k < 3; ++k) {
    if (ferry_for_each(100, bodies[k], out[k]) != 0) return puts(ferry_last_error()), 1;
    closefrom(3);
  }
  printf("%d %d %d\n", out[0][9], out[1][9], out[2][9]);
}
