#include <stdio.h>

#include "option.h"
#include "price.h"

int main(void) {
  const struct option put = {36, 40, 0.06, 0, 0.2, 1, 'P'};
  double value = 0;
  if (price_map(1, &put, &value) != 0) puts(ferry_last_error());
  printf("%.2f\n", value);
}
