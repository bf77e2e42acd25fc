#include <array>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <vector>

double wave(double x, double k) { return k * x - x * x; }
float halve(float x, int times) { return x / (1 << times); }
uint64_t mix(uint64_t a, int64_t b) { return a * 3 + b; }
bool is_odd(int n) { return n % 2 != 0; }
double larger(double a, double b) { return a > b ? a : b; }
double keyed(double lambda, double device) { return lambda - device; }
std::complex<double> square(std::complex<double> z) { return z * z; }

double checked_root(double x) {
  if (x < 0) throw std::domain_error("a negative number");
  return std::sqrt(x);
}

struct Point { float x; double y; };
struct Body { char tag[4]; Point at[2]; int16_t mass; };
struct Pair { double re, im; };
Pair weigh(const Body& body, double scale) { return {body.at[0].x + body.at[1].y * scale, body.mass + 0.5 * body.tag[1]}; }
void push(Point* point, double by) { point->y += by * point->x; }

struct alignas(64) Wide { double value; };
Wide widen(double x) { return {x + 1}; }

double dot(const double* row, const double* weights, int n) {
  double total = 0;
  for (int k = 0; k < n; ++k) total += row[k] * weights[k];
  return total;
}
void running(const double* row, double* sums, int n) {
  for (int k = 0; k < n; ++k) sums[k] = row[k] + (k ? sums[k - 1] : 0);
}
std::array<double, 2> ends(const double row[3]) { return {row[0], row[2]}; }
void count_root(double x, int* count) { *count += 1 + int(checked_root(x)); }
void split(double x, double* whole) { std::modf(x, whole); }
int letter(const char* word, int at) { return word[at]; }

void smooth(size_t i, const double* a, double* b, double w) { b[i + 1] = w * (a[i] + a[i + 2]); }
void number(uint8_t i, int* numbers) { numbers[i] = i; }

int size_of(float) { return 4; }
int size_of(double) { return 8; }
int size_of(long) { return -8; }

struct Matrix { uint32_t a, b, c, d; };
Matrix step(uint32_t n) { return {n, 1, 1, 0}; }
Matrix times(Matrix p, Matrix q) {
  return {p.a * q.a + p.b * q.c, p.a * q.b + p.b * q.d, p.c * q.a + p.d * q.c, p.c * q.b + p.d * q.d};
}

double pole(double x) { return 1 / x; }
double line(double x, const double* terms) { return terms[0] + terms[1] * x; }
double spin(double x, long steps) {
  for (long k = 0; k < steps; ++k) x = std::sin(x) + 1;
  return x;
}
double first(const std::vector<double>& values) { return values[0]; }
namespace geometry {
double area(double r) { return 3 * r * r; }
}
