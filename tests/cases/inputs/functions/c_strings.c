#define _GNU_SOURCE
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "digest.h"

static int sign(int order) { return (order > 0) - (order < 0); }
static long place(const char *text, const void *found) { return found ? (const char *)found - text : -1; }

static void search(Digest *digest, const char *text, const char *other) {
  note(digest, sign(strcmp(text, other)) + 3 * sign(strncmp(text, other, 2)) + 9 * sign(memcmp(text, other, 3)));
  note(digest, sign(strcasecmp(text, other)) + 3 * sign(strncasecmp(text, other, 1)));
  note(digest, strlen(text) + 100 * strnlen(text, 5) + 1000 * strspn(text, other) + 10000 * strcspn(text, other));
  note(digest, place(text, strchr(text, other[0])) + 100 * place(text, strrchr(text, other[1])));
  note(digest, place(text, memchr(text, other[2], 4)) + 100 * place(text, memrchr(text, other[2], 4)));
  note(digest, place(text, strstr(text, other + 1)) + 100 * place(text, strpbrk(text, other)));
  note(digest, place(text, memmem(text, 4, other, 2)) + 100 * place(text, strchr(text, 0)));
  note(digest, place(text, strcasestr(text, other + 1)) + 100 * place(text, strchrnul(text, other[0])));
}

static void copy_and_split(Digest *digest, const char *text, const char *other) {
  char buffer[64], *rest;
  memset(buffer, '?', sizeof buffer);
  strncpy(buffer, other, 8);
  strcpy(stpcpy(buffer + 10, text), other);
  strncat(strcat(buffer, other), text, 2);
  memmove(buffer + 12, buffer + 10, strlen(text));
  note(digest, place(buffer, memccpy(buffer + 48, text, other[0], 4)) + 100 * place(buffer, stpncpy(buffer + 54, other, 5)));
  explicit_bzero(buffer + 62, 1);
  note_bytes(digest, buffer, sizeof buffer);
  note(digest, asprintf(&rest, "%s/%5s", text, other));
  note_text(digest, rest = reallocarray(rest, 10, 8));
  free(rest);
  char *copy = strdup(text), *start = strndup(text, 6);
  for (char *word = strtok_r(copy, ", ", &rest); word; word = strtok_r(NULL, ", ", &rest)) note_text(digest, word);
  for (rest = start; rest;) note_text(digest, strsep(&rest, ","));
  free(copy);
  free(start);
}

static void classify(Digest *digest, int c) {
  const int by_macro[] = {isalnum(c), isalpha(c), isblank(c), iscntrl(c), isdigit(c), isgraph(c),
                          islower(c), isprint(c), ispunct(c), isspace(c), isupper(c), isxdigit(c)};
  const int by_call[] = {(isalnum)(c), (isalpha)(c), (isblank)(c), (iscntrl)(c), (isdigit)(c), (isgraph)(c),
                         (islower)(c), (isprint)(c), (ispunct)(c), (isspace)(c), (isupper)(c), (isxdigit)(c)};
  for (int i = 0; i < 12; i++) note(digest, !by_macro[i] + 2 * !by_call[i]);
  note(digest, tolower(c) + 1000 * toupper(c) + 1000000 * (tolower)(c));
}

static int by_low_bits(const void *left, const void *right) { return *(const int *)left % 8 - *(const int *)right % 8; }
static int by_value(const void *left, const void *right) { return *(const int *)left - *(const int *)right; }

static void sort(Digest *digest, unsigned seed) {
  int values[50], count = seed % 51;
  for (int i = 0; i < count; i++) values[i] = rand_r(&seed) % 100;
  qsort(values, count, sizeof(int), by_low_bits);
  for (int i = 0; i < count; i++) note(digest, values[i] % 8);
  qsort(values, count, sizeof(int), by_value);
  note_bytes(digest, values, count * sizeof(int));
  for (int key = 0; key < 100; key++) note(digest, bsearch(&key, values, count, sizeof(int), by_value) != NULL);
}

double f(double x) {
  Digest digest = {0}, stream = {x * 1000};
  for (int round = 0; round < 20; round++) {
    char text[16] = "", other[4] = "";
    for (int i = 4 + draw(&stream) % 10; i-- > 0;) text[i] = "abAB, \xe9"[draw(&stream) % 7];
    for (int i = 0; i < 3; i++) other[i] = "abAB, \xe9"[draw(&stream) % 7];
    search(&digest, text, other);
    copy_and_split(&digest, text, other);
    sort(&digest, draw(&stream));
  }
  for (int c = -1; c < 256; c++) classify(&digest, c);
  int n = x * 100 - 200;
  unsigned short state[3] = {1, n, 3};
  note(&digest, abs(n) + labs(n * 3L) + llabs(n * 5LL) + imaxabs(n) + div(n, 7).rem + ldiv(n, -9).quot + ffs(n));
  note_real(&digest, erand48(state));
  note(&digest, nrand48(state));
  note(&digest, jrand48(state));
  return result(&digest);
}
