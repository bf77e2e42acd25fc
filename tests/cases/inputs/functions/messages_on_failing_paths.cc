// Streams are beyond a GPU, but these are only ever used on the way to a throw that leaves the item.
#include <cstdlib>
#include <iostream>
#include <sstream>
#include <stdexcept>

[[noreturn]] static void reject(double x) {
  std::ostringstream message;
  message << "bad value " << x;
  throw std::domain_error(message.str());
}

double f(double x) {
  if (x < 0) reject(x);
  if (x > 1e6) {
    std::cerr << "far too large" << std::endl;
    std::abort();
  }
  if (x > 1e3) __builtin_trap();
  return 2 * x;
}
