/* Every function of libm, and the operators, as X(name, expression, kind, units in the last place allowed).
   In an expression, N(name) is the version for the type `real`, and `extra` takes a second result. */
#pragma once

struct Value { long double first, second; };

enum Kind {
  exact,
  relative,
  double_relative, /* long double's version has only double's precision */
  double_absolute, /* likewise, and near a zero the error is relative to 1 */
  on_complex,      /* z is x + iy, and the error is relative to the modulus */
};

#define LIBM(X) \
  X(add, x + y, exact, 0) X(subtract, x - y, exact, 0) X(multiply, x * y, exact, 0) X(divide, x / y, exact, 0) \
  X(compare, (x < y) + 2 * (x >= y) + 4 * (x != y) + 8 * isunordered(x, y) + 16 * islessgreater(x, y), exact, 0) \
  X(classify, fpclassify(x) + 8 * !signbit(y) + 16 * isnormal(x) + 32 * !N(finite)(x) + 64 * isinf(x), exact, 0) \
  X(narrow, (extra = (float)x, (double)x), exact, 0) \
  X(to_integer, N(fabs)(x) < 0x1p63 ? (extra = (unsigned long)N(fabs)(x), (long)x) : 0, exact, 0) \
  X(sqrt, N(sqrt)(x), exact, 0) X(fmod, N(fmod)(x, y), exact, 0) X(remainder, N(remainder)(x, y), exact, 0) \
  X(remquo, (first = N(remquo)(x, y, &count), extra = isnan(first) ? 0 : count % 8, first), exact, 0) \
  X(fma, N(fabs)(x * y) > 1e-20 ? N(fma)(x, y, -(x * y)) : 0, exact, 0) \
  X(ceil, N(ceil)(x), exact, 0) X(floor, N(floor)(x), exact, 0) X(trunc, N(trunc)(x), exact, 0) \
  X(round, N(round)(x), exact, 0) X(roundeven, N(roundeven)(x), exact, 0) \
  X(rint, (extra = N(nearbyint)(x), N(rint)(x)), exact, 0) \
  X(lrint, N(fabs)(x) < 0x1p62 ? (extra = N(llrint)(x), N(lrint)(x)) : 0, exact, 0) \
  X(lround, N(fabs)(x) < 0x1p62 ? (extra = N(llround)(x), N(lround)(x)) : 0, exact, 0) \
  X(copysign, N(copysign)(x, y), exact, 0) X(fdim, N(fdim)(x, y), exact, 0) \
  X(fmin, x == y ? 0 : (extra = N(fmax)(x, y), N(fmin)(x, y)), exact, 0) \
  X(frexp, (first = N(frexp)(x, &count), extra = isfinite(x) ? count : 0, first), exact, 0) \
  X(modf, N(modf)(x, &extra), exact, 0) X(logb, (extra = N(ilogb)(x), N(logb)(x)), exact, 0) \
  X(ldexp, (extra = N(scalbn)(x, 3 * order), N(ldexp)(x, 300 * order)), exact, 0) \
  X(scalbln, N(scalbln)(x, (long)order << 32), exact, 0) X(nan, N(nan)(""), exact, 0) \
  X(nextafter, (extra = N(nexttoward)(x, y), N(nextafter)(x, y)), exact, 0) \
  X(exp, N(exp)(x), relative, 5) X(exp2, N(exp2)(x), relative, 5) X(exp10, N(exp10)(x), relative, 5) \
  X(expm1, N(expm1)(x), relative, 5) X(log, N(log)(x), relative, 5) X(log2, N(log2)(x), relative, 5) \
  X(log10, N(log10)(x), relative, 5) X(log1p, N(log1p)(x), relative, 5) X(pow, N(pow)(x, y), relative, 100) \
  X(cbrt, N(cbrt)(x), relative, 5) X(hypot, N(hypot)(x, y), relative, 5) \
  X(sin, N(sin)(angle), relative, 5) X(cos, N(cos)(angle), relative, 5) X(tan, N(tan)(angle), relative, 5) \
  X(sincos, (N(sincos)(angle, &first, &extra), first), relative, 5) \
  X(sin_far, N(fabs)(x) < 1e300 ? (extra = N(cos)(x), N(sin)(x)) : 0, double_absolute, 5) \
  X(asin, N(asin)(x), relative, 5) X(acos, N(acos)(x), relative, 5) X(atan, N(atan)(x), relative, 5) \
  X(atan2, N(atan2)(x, y), relative, 5) X(sinh, N(sinh)(x), relative, 5) X(cosh, N(cosh)(x), relative, 5) \
  X(tanh, N(tanh)(x), relative, 5) X(asinh, N(asinh)(x), relative, 5) X(acosh, N(acosh)(x), relative, 5) \
  X(atanh, N(atanh)(x), relative, 5) X(erf, N(erf)(x), double_relative, 5) \
  X(erfc, N(erfc)((double)x), double_relative, 8) X(tgamma, N(tgamma)((double)x), double_relative, 16) \
  X(lgamma, N(lgamma)((double)x), double_absolute, 16) \
  X(lgamma_r, (first = N_R(lgamma)((double)x, &count), extra = isfinite(first) ? count : 0, first), double_absolute, 16) \
  X(j0, (extra = N(j1)(angle), N(j0)(angle)), double_absolute, 50000) \
  X(y0, (extra = N(y1)(radius), N(y0)(radius)), double_absolute, 50000) \
  X(jn, (extra = N(yn)(order, radius), N(jn)(order, radius)), double_absolute, 50000) \
  X(complex_multiply, z * w, on_complex, 4) \
  X(complex_divide, fpclassify(N(cabs)(z)) == FP_SUBNORMAL ? 0 : w / z /* libgcc gives NaN */, on_complex, 4) \
  X(cabs, N(cabs)(z) + I * N(carg)(z), on_complex, 8) X(cproj, N(cproj)(N(conj)(z)), on_complex, 0) \
  X(csqrt, N(csqrt)(z), on_complex, 8) X(cexp, N(cexp)(z), on_complex, 8) X(clog, N(clog)(z), on_complex, 8) \
  X(cpow, isfinite(x + 0 * y) && N(fmax)(N(fabs)(x), N(fabs)(y)) > 20 ? 0 : N(cpow)(w, z), on_complex, 128) \
  X(csin, N(csin)(z), on_complex, 8) X(ccos, N(ccos)(z), on_complex, 8) \
  X(ctan, N(ctan)(z), on_complex, 12) X(csinh, N(csinh)(z), on_complex, 8) X(ccosh, N(ccosh)(z), on_complex, 8) \
  X(ctanh, N(ctanh)(z), on_complex, 12) X(casin, N(casin)(z), on_complex, 8) X(cacos, N(cacos)(z), on_complex, 8) \
  X(catan, N(catan)(z), on_complex, 8) X(casinh, N(casinh)(z), on_complex, 8) \
  X(cacosh, N(cacosh)(z), on_complex, 8) X(catanh, N(catanh)(z), on_complex, 8)
