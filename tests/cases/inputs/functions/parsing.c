#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "digest.h"

static const char *const texts[] = {
    "0", "  +42abc", "-17", "0x1F", "0xg", "0755", "z", "", "-", "--1", "+-1", "9223372036854775807",
    "9223372036854775808", "-9223372036854775808", "-9223372036854775809", "18446744073709551616", "3.25e2,7",
    ".5", "5.", ".", "1e", "1e+", "-1.5E-3x", "1e999", "1e-999", "0e999", "0.1", "9007199254740993",
    "9007199254740993.0000000000000000000000001", "2.2250738585072014e-308", "0x1.8p1", "0X.8P-1", "0x1p",
    "0x1.00000000000008000000000000000000001p0", "0x1p9999", "inf", "-Infinity", "infinit", "\t\n 7"};

static const char *const records[] = {"12 0x1f 2.5 3e2 name=abc-1 %z", "-7 010 1e-3 .25 long_name=b%", "123456 7",
                                      "5 6 7 8 =", "x", "  ", "1 2 3 4 key=Q %y", "9 9 9 9 k="};

static void scan(Digest *digest, const char *record) {
  struct { long second; double wide; float narrow; int used; short first; char key[16], value[16], last; } got = {0};
  note(digest, sscanf(record, "%4hd %li%lf %f %15[^=]=%15[]a-c-]%*u %%%c%n", &got.first, &got.second, &got.wide,
                      &got.narrow, got.key, got.value, &got.last, &got.used));
  note_bytes(digest, &got, offsetof(__typeof__(got), last) + 1);
  note(digest, sscanf(record, "%*s %3s%x", got.key, &got.used));
  note_text(digest, got.key);
  note(digest, got.used);
}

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
  scan(&digest, records[(int)(2 * x) % 8]);
  note(&digest, !isnan(strtod("nan", NULL)) + atoi(" 12 "));
  return result(&digest);
}
