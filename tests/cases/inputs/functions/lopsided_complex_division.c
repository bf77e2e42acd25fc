/* Each quotient has a part far smaller than the other, which survives only if nothing underflows on the way. */
#include <complex.h>
#include <math.h>

double f(double x) {
  const double complex wide = __builtin_complex(0x1p700 * x, 0x1p-900) / __builtin_complex(0x1.8p200, 0x1.4p-950);
  const double complex narrow = __builtin_complex(0x1p-400 * x, 0x1.3p-1050) / __builtin_complex(0x1.7p-30, 0x1p-760);
  return ldexp(cimag(wide), 650) + ldexp(cimag(narrow), 1020);
}
