#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "digest.h"

static void format(Digest *digest, const char *pattern, ...) {
  char text[400];
  va_list arguments;
  va_start(arguments, pattern);
  note(digest, vsnprintf(text, sizeof text, pattern, arguments));
  va_end(arguments);
  note_text(digest, text);
}

static void format_real(Digest *digest, double value, int precision) {
  format(digest, "%f|%e|%g|%a|%G|%A", value, value, value, value, value, value);
  format(digest, "%.*f|%+.*E|% .*g|%.*a", precision, value, precision, value, precision, value, precision, value);
  format(digest, "%#.0f|%#.0e|%#g|%012.2f|%-12.3e|%20a|%.17g", value, value, value, value, value, value, value);
  format(digest, "%Lg|%.25Le|%La|%.2La", value * 1e999L, value / 3.0L, value / 3.0L, value * 1e-4900L);
}

double f(double x) {
  static const double awkward[] = {0, -0.0, 0.5, 1.5, 2.5, 0.125, 9.995, 99999.95, 999999.4, 1e-5, 0.0001,
                                   1e21, DBL_MAX, DBL_MIN, DBL_TRUE_MIN, INFINITY, -INFINITY, NAN};
  Digest digest = {0}, stream = {x * 1000};
  for (int i = 0; i < 3; i++) {
    format_real(&digest, awkward[((int)(x * 12) + i) % 18], draw(&stream) % 4);
    format_real(&digest, ldexp((int64_t)draw(&stream), (int)(draw(&stream) % 160) - 140), draw(&stream) % 20);
  }
  for (int shift = 0; shift <= 64; shift += 16) {
    long n = shift < 64 ? (long)draw(&stream) >> shift : 0;
    int i = n;
    format(&digest, "%d|%+5d|%-8i|%08d|% .4d|%.0d|%08.3d|%*d", i, i, i, i, i, i, i, -12, i);
    format(&digest, "%u|%#x|%#X|%#o|%#.0o|%hd|%hhu|%#010x", i, i, i, i, i, i, i, i);
    format(&digest, "%ld|%llu|%zx|%jd|%td|%p|%20p", n, n, n, n, n, (void *)n, (void *)n);
  }
  format(&digest, "%s|%8s|%-8s|%.2s|%c|%3c|%%", "one", "two", "three", "four", 'a' + (int)x, 'z');
  char small[8] = "1234567";
  note(&digest, snprintf(small, (size_t)(2 * x), "%.3f", x) + 100 * snprintf(NULL, 0, "%g", x));
  note_bytes(&digest, small, sizeof small);
  note(&digest, sprintf(small, "%d", (int)(100 * x)));
  note_text(&digest, small);
  return result(&digest);
}
