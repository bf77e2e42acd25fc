#include <stdarg.h>

#include "digest.h"

struct mixed { int count; double weight; };
struct floats { float x, y, z; };
struct large { long values[5]; };

static void take(Digest *digest, const char *kinds, va_list list) {
  for (; *kinds; kinds++) {
    if (*kinds == 'i') note(digest, va_arg(list, int));
    if (*kinds == 'd') note_real(digest, va_arg(list, double));
    if (*kinds == 'e') note_real(digest, va_arg(list, long double) * 1e-500L);
    if (*kinds == 'w') note(digest, va_arg(list, __int128) >> 60);
    if (*kinds == 's') note_text(digest, va_arg(list, const char *));
    if (*kinds == 'l') note(digest, va_arg(list, struct large).values[4]);
    if (*kinds == 'f') note_real(digest, va_arg(list, struct floats).z);
    if (*kinds == 'm') {
      struct mixed value = va_arg(list, struct mixed);
      note_real(digest, value.count * value.weight);
    }
  }
}

static void take_twice(Digest *digest, double scale, struct large named, const char *kinds, ...) {
  va_list list, again;
  va_start(list, kinds);
  va_copy(again, list);
  take(digest, kinds, list);
  note_real(digest, scale * named.values[1]);
  take(digest, kinds, again);
  va_end(again);
  va_end(list);
}

static int count_down(int depth, ...) {
  va_list list;
  va_start(list, depth);
  const int value = va_arg(list, int);
  va_end(list);
  return depth == 0 ? value : depth + count_down(depth - 1, value * 3);
}

double f(double x) {
  Digest digest = {0};
  const int n = x * 100;
  const struct mixed m = {n, x};
  const struct floats v = {1, 2, x};
  const struct large l = {{1, 2, 3, 4, n}};
  void (*volatile through_pointer)(Digest *, double, struct large, const char *, ...) = take_twice;
  take_twice(&digest, x, l, "");
  take_twice(&digest, x, l, "iiiiiisi", n, 1, 2, (char)3, (short)4, 5, "six", -n);
  take_twice(&digest, x, l, "dddddddddd", x, 1., 2., 3., 4., 5., 6., 7.f, 8., -x);
  take_twice(&digest, x, l, "mflemmmmff", m, v, l, x * 1e500L, m, m, m, m, v, v);
  through_pointer(&digest, x, l, "wiiiwe", (__int128)n << 70, n, n, n, (__int128)-n << 64, 1e501L);
  note(&digest, count_down(n % 5, n));
  return result(&digest);
}
