/* The memory of random items. Each item has elements of its own: number `i`, and number `order[i]`. */
#pragma once

enum { place_count = 150 };

struct pair {
  double d;
  unsigned n;
  float f;
};

struct places {
  double d[2][place_count], shuffled_d[place_count];
  float f[2][place_count];
  unsigned long w[2][place_count];
  unsigned n[2][place_count], shuffled_n[place_count], rows[place_count][4];
  unsigned short h[place_count];
  unsigned char b[place_count];
  struct pair pairs[2][place_count];
  int order[place_count];
  double* alias_d; /* to a row of d */
  unsigned* alias_n;
};

#ifndef __cplusplus
#define DEFINE_HELPERS(type, letter)                                                             \
  static inline type exchange_##letter(type* place, type value) {                                \
    type old = *place;                                                                           \
    *place = value;                                                                              \
    return old;                                                                                  \
  }                                                                                              \
  static inline void swap_##letter(type* a, type* b) { *a = exchange_##letter(b, *a); }          \
  /* Recursion keeps it a call. */                                                               \
  __attribute__((noinline)) static type deep_##letter(type* place, type value, unsigned depth) { \
    if (depth == 0) return exchange_##letter(place, value);                                      \
    type old = deep_##letter(place, value, depth - 1);                                           \
    *place += 1;                                                                                 \
    return old;                                                                                  \
  }
DEFINE_HELPERS(double, d)
DEFINE_HELPERS(float, f)
DEFINE_HELPERS(unsigned long, w)
DEFINE_HELPERS(unsigned, n)
#endif
