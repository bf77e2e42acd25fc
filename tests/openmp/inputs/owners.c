// Which thread runs each iteration of a static loop, for every type of counter and for few iterations.
#include <omp.h>
#include <stdio.h>

static char owners[41];

#define DEFINE(name, Counter)                                                          \
  static void name(Counter first, Counter count) {                                     \
    int last = -1;                                                                     \
    _Pragma("omp parallel for lastprivate(last)") for (Counter i = first; i < first + count; ++i) \
        last = owners[i - first] = (char)('a' + omp_get_thread_num());                 \
    printf("%.*s %d\n", (int)count, owners, count > 0 ? last : 0);                     \
  }
DEFINE(with_int, int)  // stays: thread's number
DEFINE(with_unsigned, unsigned)
DEFINE(with_long, long)
DEFINE(with_size, size_t)

int main(void) {
  for (int threads = 5; threads >= 1; --threads) {
    omp_set_num_threads(threads);
    for (int count = 0; count <= 40; count += 1 + count / 8) {
      with_int(-3, count), with_unsigned(4000000000u, count), with_long(-(1L << 40), count), with_size(0, count);
    }
#pragma omp parallel sections
    {
      owners[0] = (char)('a' + omp_get_thread_num());
#pragma omp section
      owners[1] = (char)('a' + omp_get_thread_num());
#pragma omp section
      owners[2] = (char)('a' + omp_get_thread_num());
    }
    printf("%.3s\n", owners);
  }
}
