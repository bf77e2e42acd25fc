/* Prints whether the program's own code fuses, and then whether a loop does. */
#include <ferry/ferry.h>
#include <stdio.h>

static volatile double tenth = 0.1;

static void gap(size_t i, void *context) {
  double *x = (double *)context + 2 * i;
  x[0] = x[0] * x[0] - x[1] * x[1];
}

int main(void) {
  double own[] = {tenth, tenth}, loop[] = {tenth, tenth};
  gap(0, own);
  if (ferry_for_each(1, gap, loop) != 0) puts(ferry_last_error());
  printf("%d %d\n", own[0] != 0, loop[0] != 0);
}
