#include <ferry/ferry.h>
#include <stdio.h>
#include <stdlib.h>

enum { count = 32 };
static int results[count];

__attribute__((noinline)) static int descend(int megabytes) {
  volatile char scratch[1 << 20];
  for (size_t k = sizeof scratch; k != 0; k -= 4096) scratch[k - 1] = 1;
  const int below = megabytes > 1 ? descend(megabytes - 1) : 0;
  return below + scratch[4095];
}

static void item(size_t i, void *megabytes) { results[i] = descend(*(int *)megabytes); }

int main(int argc, char **argv) {
  int megabytes = atoi(argv[1]);
  if (ferry_for_each(count, item, &megabytes) != 0) puts(ferry_last_error());
  puts(results[0] == megabytes && results[count - 1] == megabytes ? "right" : "wrong");
}
