struct pair { long first, second; };

static double scale(double value, int times) { return value * times; }
static int first_of(const int *values) { return values[0]; }
static long add(long first, long second) { return first + second; }
static int record(int *place, int value) { return *place = value; }

double f(double x) {
  int n = x * 10, place = 0;
  ((void (*)(int *, int))record)(&place, n);
  return ((double (*)(int, double))scale)(n, x) + ((double (*)(double, ...))scale)(x, 3, 4.0) +
         ((int (*)(long, int))first_of)((long)&n, 5) + ((int (*)(struct pair))add)((struct pair){n, 2}) + place;
}
