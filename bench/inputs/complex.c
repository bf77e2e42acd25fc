// Newton's method for a cube root of 1.
typedef struct { double re, im; } complex;

static double norm(complex a) { return a.re * a.re + a.im * a.im; }
static complex subtract(complex a, complex b) { return (complex){a.re - b.re, a.im - b.im}; }
static complex scale(double a, complex b) { return (complex){a * b.re, a * b.im}; }
static complex multiply(complex a, complex b) {
  return (complex){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
static complex divide(complex a, complex b) { return scale(1 / norm(b), multiply(a, (complex){b.re, -b.im})); }

static const complex one = {1, 0};

double f(double x) {
  complex z = {4 * x - 2, 1.5};
  for (int i = 0; i < 30; ++i) {
    z = subtract(z, divide(subtract(multiply(multiply(z, z), z), one), scale(3, multiply(z, z))));
  }
  return norm(z) + z.im;
}
