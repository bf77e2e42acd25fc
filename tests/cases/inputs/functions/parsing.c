#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "digest.h"

static const char *const texts[] = {
    "0", "  +42abc", "-17", "0x1F", "0xg", "0755", "z", "", "-", "--1", "+-1", "9223372036854775807",
    "9223372036854775808", "-9223372036854775808", "-9223372036854775809", "18446744073709551616", "3.25e2,7",
    ".5", "5.", ".", "1e", "1e+", "-1.5E-3x", "1e999", "1e-999", "0e999", "0.1", "9007199254740993",
    "9007199254740993.0000000000000000000000001", "2.2250738585072014e-308", "0x1.8p1", "0X.8P-1", "0x1p",
    "0x1.00000000000008000000000000000000001p0", "0x1p9999", "inf", "-Infinity", "infinit", "\t\n 7"};

double f(double x) {
  Digest digest = {0};
  const int base = (int[]){0, 10, 16, 36}[(int)(4 * x) % 4];
  for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
    const char *text = texts[i];
    char *end;
#define CHECK(record, call) errno = 0, record(&digest, call), note(&digest, errno), note(&digest, end - text)
    CHECK(note, strtol(text, &end, base));
    CHECK(note, strtoull(text, &end, base));
    CHECK(note_real, strtod(text, &end));
    CHECK(note_real, strtof(text, &end));
    note_real(&digest, atof(text));
    note(&digest, atol(text));
  }
  note(&digest, !isnan(strtod("nan", NULL)) + atoi(" 12 "));
  return result(&digest);
}
