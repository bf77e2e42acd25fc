/* Build with -DREAL=float -DSUFFIX=f, and so on. */
#define _GNU_SOURCE
#include <complex.h>
#include <math.h>

#include "libm.h"

#pragma STDC FP_CONTRACT OFF

#define JOIN(one, other) one##other
#define PASTE(one, other) JOIN(one, other)
#define N(name) PASTE(name, SUFFIX)
#define N_R(name) PASTE(N(name), _r)
#define NUMBER(name, expression, kind, units) number_##name,
#define CASE(name, expression, kind, units) case number_##name: result = (expression); break;

typedef REAL real;
enum { LIBM(NUMBER) };

struct Value evaluate(int function, long double wide_x, long double wide_y) {
  const real x = wide_x, y = wide_y;
  const real angle = N(fabs)(x) < 1e4 ? x : 1, radius = 1 + N(fabs)(angle);
  const int order = N(fabs)(y) < 5 ? y : 5;
  const _Complex REAL z = __builtin_complex(x, y), w = __builtin_complex((real)1.25, (real)-0.5);
  _Complex REAL result = 0;
  real first = 0, extra = 0;
  int count = 0;
  switch (function) { LIBM(CASE) }
  return (struct Value){__real__ result, extra != 0 ? extra : __imag__ result};
}
