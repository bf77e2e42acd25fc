#include <stdio.h>

long term(int i);

int main(void) {
  long total = 0;
#pragma omp parallel for reduction(+ : total) schedule(dynamic, 50)
  for (int i = 0; i < 1000; ++i) total += term(i);
  printf("%ld\n", total);
}
