#include <ferry/ferry.h>
#include <stdio.h>

enum { count = 64, size = 50000 };
static float results[count];

static void item(size_t i, void *unused) {
  float table[size];
  float x = i;
  for (int k = 0; k < size; ++k) table[k] = x = x / (x * x + 2) + 1;
  for (int k = size; k-- > 0;) x = table[k] / (x * x + 2);
  results[i] = x;
}

int main(void) {
  if (ferry_for_each(count, item, NULL) != 0) puts(ferry_last_error());
  const float found = results[9];
  item(9, NULL);
  printf("%s, %s\n", found == results[9] ? "right" : "wrong", ferry_last_report()->lanes > 1 ? "in lanes" : "scalar");
}
