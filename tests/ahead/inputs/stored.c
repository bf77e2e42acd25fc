/* The source of stored/format1-*.o.gz. Its loop has uniform loads, known ranges, checked accesses, a
   constant table, a heap, blocks that outlive it, and printing. */
#include <ferry/ferry.h>
#include <stdio.h>
#include <stdlib.h>

struct job {
  int width;
  const int *table, *order;
  int **kept;
};

static void row(size_t i, void *context) {
  static const int weights[] = {1, 10, 100};
  const struct job *job = context;
  int *sum = calloc(1, sizeof *sum);
  for (int k = 0; k < job->width; ++k) *sum += weights[k % 3] * job->table[i * job->width + k];
  job->kept[job->order[i]] = sum;
  if (i == 1) puts("second");
}

int triple(int x) { return 3 * x; }
int triple_map(size_t n, const int *x, int *result);

int main(void) {
  const int table[] = {1, 2, 3, 4, 5, 6}, order[] = {1, 0};
  int *kept[2], tripled[6];
  struct job job = {3, table, order, kept};
  if (ferry_for_each(2, row, &job) || triple_map(6, table, tripled)) return puts(ferry_last_error());
  printf("%d %d %d\n", *kept[0], *kept[1], tripled[5]);
  fputs(ferry_last_report()->note, stderr);
}
