/* Prints the sum of value(i) over a loop, which must be what the host computes. */
#include <ferry/ferry.h>
#include <stdio.h>

long value(long i);

static long out[100];
static void body(size_t i, void *unused) { out[i] = value(i); }

int main(void) {
  long sum = 0, host = 0;
  if (ferry_for_each(100, body, 0)) return puts(ferry_last_error()), 0;
  for (long i = 0; i < 100; ++i) sum += out[i], host += value(i);
  printf("%ld\n", sum);
  return sum != host;
}
