#include <errno.h>
#include <math.h>

#define CODE(call) (errno = 0, sink = (call), errno)

double f(double x) {
  volatile double sink;
  double code = CODE(log(x - 2));
  code = 40 * code + CODE(sqrt(1 - x));
  code = 40 * code + CODE(exp(300 * x));
  code = 40 * code + CODE(exp(-400 * floor(x)) + acosh(3 + x));
  return 40 * code + CODE(pow(0, x - 3));
}
