#include <math.h>

double f(double x) {
  double a = (x * 1000 - floor(x * 1000)) * 2.5 - 2, b = x * 1.2;
  double re = 0, im = 0;
  int count = 0;
  while (count < 200 && re * re + im * im <= 4) {
    double next = re * re - im * im + a;
    im = 2 * re * im + b;
    re = next;
    ++count;
  }
  return count;
}
