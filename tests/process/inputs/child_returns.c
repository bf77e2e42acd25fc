#include <ferry/ferry.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static void item(size_t i, void *statuses) {
  usleep(100);
  const pid_t child = i % 50 == 20 ? fork() : 0;
  if (child != 0) waitpid(child, (int *)statuses + i / 50, 0);
}

int main(void) {
  int statuses[2] = {0};
  if (ferry_for_each(100, item, statuses) != 0) return fprintf(stderr, "%s\n", ferry_last_error()), 1;
  printf("%d %d\n", WEXITSTATUS(statuses[0]), WEXITSTATUS(statuses[1]));
}
