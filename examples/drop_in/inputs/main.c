/* The potential along a line past a ring of charges. It knows nothing of ferry. */
#include <math.h>
#include <stdio.h>

#include "field.h"

enum { charge_count = 2000, point_count = 4001 };

int main(void) {
  static struct charge charges[charge_count];
  static double heights[point_count], potentials[point_count];
  for (int k = 0; k < charge_count; ++k) {
    const double angle = 2 * M_PI * k / charge_count;
    charges[k] = (struct charge){cos(angle), sin(angle), 1.0 / charge_count};
  }
  for (int i = 0; i < point_count; ++i) heights[i] = i * 0.001;
  potential(charges, charge_count, heights, point_count, potentials);
  for (int i = 0; i < point_count; i += 2000) printf("%.1f %.9f\n", heights[i], potentials[i]);
}
