// Items that must be vectorised, and whose results must equal native code's exactly.
#include <algorithm>
#include <bit>
#include <cassert>
#include <cerrno>
#include <climits>
#include <cmath>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "columns.h"

ITEM(stream) { c->out[i] = 2 * c->x[i] + 1; }

ITEM(lattice) {
  constexpr int steps = 64;
  double up = 1 + c->x[i] / 100, value[steps + 2] = {}, lowest = 50;
  for (int step = steps; step >= 0; --step, lowest *= up) {
    double spot = lowest;
    for (int j = 0; j <= step; ++j, spot *= up * up)
      value[j] = std::fmax(100 - spot, 0.99 * (0.4 * value[j + 1] + 0.6 * value[j]));
  }
  c->out[i] = value[0];
}

ITEM(escape_count) {
  double x = 0, y = 0;
  int n = 0;
  for (; n < 200 && x * x + y * y < 4; ++n) {
    double t = x * x - y * y + c->x[i] * 0.6 - 2;
    y = 2 * x * y + 0.3;
    x = t;
  }
  c->out[i] = n;
}

ITEM(guarded_division) {
  long d = c->key[i] % 3, zero = c->parameter - 7;
  int minus_one = c->key[i] % 2 ? -1 : 5, least = c->key[i] % 2 ? -2147483647 - 1 : 17;
  if (d != 0) c->out[4 * i] = c->key[i] / d;
  if (c->x[i] > 100) c->out[4 * i + 1] = c->count / zero;
  if (c->key[i] % 2 == 0) c->out[4 * i + 2] = least / minus_one;
  c->out[4 * i + 3] = (4294967295u - unsigned(c->key[i])) % unsigned(i + 1);
}

ITEM(divides_by_zero) { c->out[i] = int(c->key[i]) / int(i - 20); }

ITEM(quotient_overflows) { c->out[i] = int(i ^ 0x80000014) % int(2 * i - 41); }

static unsigned long random_bits(unsigned long n) {
  n *= 0x9e3779b97f4a7c15ul;
  return (n ^ n >> 29) * 0xbf58476d1ce4e5b9ul;
}

// Hashes the bits of many quotients. Early items have moderate operands, and later ones any at all.
ITEM(invariant_divisors) {
  const unsigned long keep = i < 256 ? 0x80fffffffffffffful : ~0ul, set = i < 256 ? 0x3ful << 56 : 0;
  const unsigned long ones = i % 7 == 0 ? (1ul << 52) - 1 : 0;
  const double divisor = std::bit_cast<double>(random_bits(i + 1) & keep | set | ones);
  unsigned long bits = random_bits(i + 1000), step = random_bits(i + 2000) | 1, hash = 0;
  for (long k = 0; k < 3000 * c->parameter; ++k, bits += step) {
    const unsigned long chosen = k % 64 == 0 ? bits & 1ul << 63 : bits & keep | set;
    const double quotient = std::bit_cast<double>(chosen) / divisor;
    hash += quotient == quotient ? std::rotl(std::bit_cast<unsigned long>(quotient), 1) : 1;
  }
  c->out[2 * i] = hash >> 32;
  c->out[2 * i + 1] = unsigned(hash);
}

ITEM(guarded_loads) {
  const double* uniform = c->parameter == 7 ? nullptr : c->x;
  const double* own = c->key[i] % 2 ? c->x + c->key[i] % c->count : nullptr;
  c->out[i] = (c->x[i] > 100 ? *uniform : 0) + (own ? *own : 1) + (i + 1 < c->count ? c->x[i + 1] : 2);
}

ITEM(stencil) {
  int width = c->parameter * 5, row = int(i) / width, column = int(i) % width;
  if (row == 0 || column == 0 || column == width - 1 || (row + 1) * width + column >= c->count) return;
  c->out[i] = c->x[i - 1] + c->x[i + 1] + c->x[(row - 1) * width + column] + c->x[(row + 1) * width + column] + c->x[row];
}

ITEM(index_that_wraps) { c->out[i] = c->x[(unsigned short)(i + 65500) % c->count] + (c->x + 65536 / 2 - 20)[short(i + 32750) < 0 ? short(i + 32750) + 20 : -32748]; }

ITEM(index_that_wraps_in_32_bits) {
  unsigned wrapped = unsigned(i) - unsigned(c->parameter);
  if (i >= c->parameter) c->out[i] = c->x[wrapped];
}

ITEM(backwards) { c->out[c->count - 1 - i] = c->x[c->count - 1 - i] - c->x[i]; }

ITEM(narrow_columns) {
  reinterpret_cast<char*>(c->out)[8 * c->count + i] = reinterpret_cast<const short*>(c->key)[3 * c->count + i] & 15;
}

ITEM(extremes_of_nan) {
  double a = c->key[i] % 3 ? c->x[i] : NAN, b = c->key[i] % 5 ? -c->x[i] + 2 : NAN;
  c->out[4 * i] = std::fmax(a, b);
  c->out[4 * i + 1] = std::fmin(a, b);
  c->out[4 * i + 2] = std::fmax(float(a), float(b));
  c->out[4 * i + 3] = std::fmin(float(a), float(b));
}

ITEM(sorted_local_array) {
  int values[24];
  for (int k = 0; k < 24; ++k) values[k] = c->key[i] * (k + 3) % 41;
  for (int k = 1; k < 24; ++k)
    for (int j = k; j > 0 && values[j] < values[j - 1]; --j) std::swap(values[j], values[j - 1]);
  c->out[i] = values[c->key[i] % 24];
}

ITEM(punned_local_array) {
  union { double reals[4]; unsigned char bytes[32]; } both;
  for (int k = 0; k < 4; ++k) both.reals[k] = c->x[i] * k;
  both.bytes[c->key[i] % 4 * 8 + 5] ^= 1;
  c->out[i] = both.reals[c->key[i] % 3] + both.bytes[c->key[i] % 32];
}

static void fill_recursively(double* values, long n) {
  if (n == 1) { *values += 1; return; }
  fill_recursively(values, n / 2);
  fill_recursively(values + n / 2, n - n / 2);
  values[n - 1] += values[0];
}

ITEM(local_array_passed_to_recursion) {
  double values[9] = {c->x[i]};
  fill_recursively(values, 2 + c->key[i] % 8);
  c->out[i] = values[1] + values[8];
}

template <class Array>
static double smooth(Array& values, long n, double x) {
  for (long k = 0; k < n; ++k) values[k] += x * k;
  for (long pass = n - 1; pass > 0 && pass > n - 9; --pass)
    for (long k = 0; k < pass; ++k) values[k] = (values[k] + values[k + 1]) / 2;
  return values[0] + values[n - 1];
}

// Now and then too long for the stack.
static long scratch_length(long key) { return key % 100 == 0 ? 30000 : 1 + key % 20; }

ITEM(variable_length_array) {
  long n = scratch_length(c->key[i]);
  double storage[n], *values = storage;
  std::fill(values, values + n, 1.0);
  c->out[i] = smooth(values, n, c->x[i]);
}

ITEM(scratch_from_calloc) {
  long n = scratch_length(c->key[i]);
  auto* values = static_cast<double*>(calloc(n, sizeof(double)));
  if (values == nullptr) abort();
  c->out[i] = smooth(values, n, c->x[i]);
  free(values);
}

ITEM(scratch_vectors) {
  std::vector<double> first(scratch_length(c->key[i])), second(c->parameter, 2.0);
  c->out[i] = smooth(first, first.size(), c->x[i]) + smooth(second, second.size(), first.at(0));
}

ITEM(blocks_from_earlier_turns) {
  double* previous = static_cast<double*>(calloc(c->parameter, sizeof(double)));
  for (long turn = 0; turn < c->parameter; ++turn) {
    double* next = static_cast<double*>(malloc(c->parameter * sizeof(double)));
    for (long k = 0; k < c->parameter; ++k) next[k] = previous[c->parameter - 1 - k] + c->x[i] * k;
    free(previous);
    previous = next;
  }
  c->out[i] = previous[1];
  free(previous);
}

ITEM(copies_of_varying_size) {
  char text[40];
  memset(text, 'x', sizeof text);
  memcpy(text, "a sentence of some thirty letters", c->key[i] % 30);
  text[c->key[i] % 39] = 0;
  c->out[i] = strlen(text) + text[c->key[i] % 7];
}

ITEM(wide_numbers) {
  unsigned __int128 big = (unsigned __int128)(c->key[i] * 0x9e3779b97f4a7c15ul) * 0xd1342543de82ef95ul;
  long double sum = 0;
  for (long k = 1; k < c->key[i] % 9; ++k) sum += c->x[i] > 2 ? c->x[i] / (long double)k : 1 / 3.0L;
  c->out[2 * i] = (unsigned long)(big % (c->key[i] + 3)) + (unsigned long)(big >> 100);
  c->out[2 * i + 1] = sum * 3;
}

ITEM(overflow_checks) {
  int product;
  unsigned long sum;
  c->out[2 * i] = __builtin_mul_overflow(int(c->key[i]), 5000000, &product) ? -1 : product;
  c->out[2 * i + 1] = __builtin_add_overflow(~0ul - 500, (unsigned long)c->key[i], &sum) ? sum : 0.5;
}

ITEM(complex_numbers) {
  std::complex<double> z(c->x[i], 1);
  std::complex<float> w(c->x[i], 2);
  for (long k = 0; k < c->key[i] % 4; ++k) z = z * z / (z + 1.0), w = w * w / (w + 1.0f);
  int exponent;
  c->out[i] = std::frexp(z.real() + w.imag(), &exponent) + exponent + std::fmod(z.imag(), 0.25);
}

ITEM(interpreter) {
  double stack[8];
  int top = 0;
  for (long k = 0; k < 40; ++k) {
    switch (top < 2 ? 0 : top == 8 ? 1 : c->key[k] % 4) {
      case 0: stack[top++] = c->x[i] + k; break;
      case 1: --top, stack[top - 1] += stack[top]; break;
      case 2: --top, stack[top - 1] *= stack[top]; break;
      default: stack[top - 1] = stack[top - 1] > 20 ? 1 : -stack[top - 1];
    }
  }
  c->out[i] = stack[0];
}

ITEM(jump_into_loop) {
  long n = c->key[i], turns = 0;
  if (n % 2) goto odd;
  while (n > 1) {
    n /= 2;
  odd:
    n -= n % 3 == 0;
    ++turns;
  }
  c->out[i] = turns;
}

ITEM(assertions_that_hold) {
  double sum = 0;
  c->out[c->count + i] = 1;
  for (long k = 0; k < c->parameter; ++k) {
    assert(sum >= 0);
    sum += c->x[i] * k;
  }
  c->out[i] = sum;
}

ITEM(rare_paths_that_return) {
  double result = c->x[i];
  if (c->key[i] % 50 == 0) errno = EDOM, result = -errno;
  if (c->key[i] % 50 == 1) result += printf("%.0s", c->key[i] ? "" : " ");
  try {
    if (c->key[i] % 50 == 2) throw c->key[i];
  } catch (long key) {
    result = key;
  }
  c->out[i] += result;
}

ITEM(atomic_counts) {
  __atomic_fetch_add(reinterpret_cast<long*>(c->out) + c->key[i] % 5, 1, __ATOMIC_RELAXED);
  __atomic_fetch_add(reinterpret_cast<long*>(c->out) + 5, 1, __ATOMIC_SEQ_CST);
}

ITEM(clamped_stencil) {
  const long width = c->parameter * 15, height = c->count / width, row = i / width, column = i % width;
  if (row == height) return;
  const auto at = [&](long y, long x) { return c->x[std::clamp(y, 0L, height - 1) * width + std::clamp(x, 0L, width - 1)]; };
  c->out[i] = at(row - 1, column) + at(row, column - 2) + at(row, column + 3) + c->x[column == 50 ? 0 : i];
}

// Each comparison changes inside some group, at a wrap or with lanes that count down.
ITEM(comparisons_of_indices) {
  const unsigned wrapped = unsigned(i) - 10 * unsigned(c->parameter);
  const int overflowed = int(unsigned(i) + 0x7fffff00u);
  double total = 0;
  if (wrapped < 100) total += c->x[0];
  if (overflowed > 5 * c->parameter) total += c->x[1];
  if (c->count - 3 * i == 3 * c->parameter) total += c->x[2];
  if (c->count - i >= 2 * i) total += c->x[3];
  if (wrapped == 130) total += c->x[4];
  c->out[i] = total;
}

ITEM(series_of_varying_length) {
  if (c->key[i] % 5 == 0) return;
  double term = c->x[i] / 4.1, sum = 0, recent[4] = {};
  long k = 0;
  for (; term > 1e-9 * c->parameter; term *= c->x[i] / 4.1) {
    if (k == 300) fputs("", stdout);
    sum += term + recent[k % 4];
    recent[k++ % 4] = term;
  }
  c->out[2 * i] = sum + recent[1], c->out[2 * i + 1] = k;
}

static double awkward(long key) {
  static const double values[] = {0.0, -0.0, 1, -1, 0.1, -0.3, 2.5, 3, 1e-310, 1e-200, 1e17, -1e300, 0x1p52, INFINITY, NAN, 0.3, 7};
  return values[key % 17];
}

// A sign of zero shows as that of an infinity.
ITEM(exact_common_cases) {
  const double x = awkward(i), y = awkward(i / 17), z = awkward(c->key[i]);
  const std::complex<double> quotient = std::complex(z, c->x[i] - 2) / std::complex(x, y);
  const auto shown = [](double value) { return value == 0 ? 1 / value : value; };
  c->out[4 * i] = shown(i % 2 ? quotient.real() : quotient.imag());
  c->out[4 * i + 1] = shown(std::fmod(x, y));
  c->out[4 * i + 2] = std::fmod(float(c->key[i] * y), float(y)) + std::fmod(c->key[i] * y, y);
  c->out[4 * i + 3] = i % 2 ? std::ldexp(x, 3 * c->key[i] - 1500) : std::lround(std::fmin(1e18, std::fabs(x)) - c->key[i] / 2.0);
}

ITEM(halves_until_small) {
  double term = 1;
  for (long k = 0; k < (i == 1 ? 2000 : 3); ++k) term *= i == 1 ? 1 : 0.3;
  c->out[i] = term;
}

// Operands of every length, with dividends on and beside multiples of the divisor.
ITEM(long_divisions) {
  unsigned long state = 0x9e3779b97f4a7c15 * (i + 1), checks[4] = {};
  for (int k = 0; k < 400; ++k) {
    state = (state ^ state >> 29) * 0xbf58476d1ce4e5b9;
    const unsigned long b = k % 7 == 0 ? ~0UL >> i % 64 : (state >> k % 64) + (state >> k % 64 == 0);
    const unsigned long a = k % 5 == 0 ? ~0UL - i % 2 : k % 3 ? b * (state >> (63 - k % 64)) - i % 3 : state << 7 >> i % 64;
    const long x = a, y = b == ~0UL ? -3 : k % 2 ? b : 0 - (b | 2);
    checks[0] = 31 * checks[0] + a / b + a / 10;
    checks[1] = 31 * checks[1] + a % b + a % 0xffffffff00000001;
    checks[2] = 31 * checks[2] + x / y + x / -1000003;
    checks[3] = 31 * checks[3] + x % y + x % 2147483647;
  }
  for (int k = 0; k < 4; ++k) c->out[4 * i + k] = (checks[k] ^ checks[k] >> 32) & 0xffffffff;
}

ITEM(long_quotient_overflows) { c->out[i] = (i == 20 ? LONG_MIN : c->key[i]) / (6 - c->parameter); }

// Each adds to its result, so an item that ran twice would show.
ITEM(matrix_product) {
  const long side = c->parameter * 5, depth = c->parameter;
  double sum = 0;
  for (long k = 0; k < depth; ++k) sum += c->x[i / side * depth + k] * c->x[k * side + i % side];
  c->out[i] += sum;
}

ITEM(edges_of_wide_rows) {
  const unsigned long width = c->parameter * 14 + 1, row = i / width, column = i % width, cell = row * width + column;
  const bool is_edge = row == 0 || column == 0 || column == width - 1;
  c->out[cell] += is_edge ? c->x[cell] : c->x[cell - 1] + 2 * c->x[cell - width] + c->x[column];
}

ITEM(complement_of_index) { c->out[c->count + ~i] = c->x[c->count + ~i] + (c->x + c->count)[~int(i)]; }

struct Point { float x, y, z; };

ITEM(scaled_points) {
  const Point p = reinterpret_cast<const Point*>(c->out + 2 * c->count)[i];
  const float scale = c->x[i];
  reinterpret_cast<Point*>(c->out)[i] = {p.y * scale, p.z + scale, p.x - scale};
}

ITEM(mixed_records) {
  struct Roots { double low, high; int count, key; };
  Roots* roots = reinterpret_cast<Roots*>(c->out);
  if (c->x[i] < 1) roots[i] = {};
  else roots[i] = {-std::sqrt(c->x[i]), std::sqrt(c->x[i]), 2, int(c->key[i])};
}

ITEM(records_of_pointers) {
  const double* choices[2] = {c->x + i, c->x};
  const double** pairs = reinterpret_cast<const double**>(c->out);
  pairs[2 * i] = choices[c->key[i] % 2];
  pairs[2 * i + 1] = c->x + c->key[i] % c->count;
}

ITEM(overlapping_move) {
  c->out[4 * i] = c->x[i], c->out[4 * i + 1] = 1, c->out[4 * i + 2] = c->key[i];
  std::memmove(c->out + 4 * i + (c->parameter == 7), c->out + 4 * i, 3 * sizeof(double));
}

ITEM(median_of_five) {
  double v[5] = {c->x[i], 1, double(c->key[i]) / 250, 4 - c->x[i], 3};
  for (int pass = 0; pass < 3; ++pass)
    for (int k = 0; k < 4 - pass; ++k)
      if (v[k] > v[k + 1]) std::swap(v[k], v[k + 1]);
  c->out[i] = v[2];
}

ITEM(grid_of_constant_width) {
  const int row = i / 64, column = i % 64;
  const unsigned start = unsigned(i) / 128 * 128;
  c->out[row * 64 + column] += c->x[column] * c->x[row] + c->x[start] + c->key[i >> 7];
}

ITEM(long_products) {
  const unsigned long a = i % 5 ? random_bits(c->key[i]) : ~0ul, b = i % 3 ? random_bits(i) : ~0ul;
  const unsigned __int128 product = static_cast<unsigned __int128>(a) * b;
  for (int part = 0; part < 4; ++part) c->out[4 * i + part] = unsigned(product >> 32 * part);
}

ITEM(whole_numbers) {
  const double x = (c->key[i] - 500) * (i % 9 ? 0.25 : 1e16);
  c->out[4 * i] = std::lrint(x), c->out[4 * i + 1] = std::lrint(float(x));
  c->out[4 * i + 2] = std::lround(x), c->out[4 * i + 3] = std::llround(float(x));
}

// The tables end where memory does.
ITEM(tables_of_bytes_and_shorts) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(c->x + c->count);
  const auto* shorts = reinterpret_cast<const short*>(c->x + c->count);
  c->out[2 * i] = bytes[-1 - c->key[i] % 29];
  c->out[2 * i + 1] = c->key[i] % 3 ? shorts[-1 - c->key[i] % 13] : 0;
}

ITEM(weighted_rows) {
  double* rows = c->out;
  const double *weights = c->x, *own = c->x + i;
  for (int k = 0; k < 4; ++k) rows[4 * i + k] = weights[k] * *own;
}

ITEM(swapped_colours) {
  auto* to = reinterpret_cast<unsigned char*>(c->out);
  const auto* from = reinterpret_cast<const unsigned char*>(c->x);
  for (int k = 0; k < 3; ++k) to[3 * i + k] = from[3 * i + 2 - k] / 4;
}
