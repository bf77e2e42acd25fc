#include <cstdlib>

/// Lanes can run it, as they cannot the C library's. This is glibc's stream: 11, 10 and 10 bits from three
/// steps of the C standard's sample generator.
extern "C" int rand_r(unsigned* seed) noexcept {
  unsigned result = 0;
  for (int step = 0; step < 3; ++step) {
    *seed = *seed * 1103515245 + 12345;
    result = result << 10 | (*seed >> 16) % (step == 0 ? 2048 : 1024);
  }
  return result;
}
