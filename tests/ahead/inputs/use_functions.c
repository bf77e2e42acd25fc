#include <stdio.h>

#include "functions.h"
#include "model.h"

struct point {
  float x, y;
};

double blend(double x, int n);

int main(void) {
  const double xs[] = {0.25, 3, 100};
  double out[3];
  if (blend_map(3, xs, (int[]){1, 2, 3}, out)) return 1;
  printf("%g %g %g\n", out[0], out[2], blend(2, 1));

  struct point flipped[2];
  long calls[] = {5, 6};
  if (flip_map(2, (struct point[]){{1, 2}, {3, 4}}, calls, flipped)) return 2;
  printf("%g %ld\n", flipped[1].x, calls[1]);

  if (look_up_map(2, xs, (size_t[]){2, 0}, out)) return 3;
  printf("%g %g\n", out[0], out[1]);

  bool likely[2];
  if (band_map(2, xs + 1, out) || is_likely_map(2, xs, likely)) return puts(ferry_last_error());
  printf("%g %g %d %d\n", out[0], out[1], likely[0], likely[1]);

  printf("%d ", band_map(1, (double[]){101}, out));
  puts(ferry_last_error());
  printf("%d ", blend_map(1, xs, NULL, out));
  puts(ferry_last_error());
}
