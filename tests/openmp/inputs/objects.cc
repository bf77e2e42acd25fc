#include <omp.h>

#include <algorithm>
#include <vector>

#include "show.h"

struct Best {
  long value = -1;
  int place = -1;
};
static Best better(Best a, Best b) { return a.value > b.value || (a.value == b.value && a.place < b.place) ? a : b; }
#pragma omp declare reduction(best:Best : omp_out = better(omp_out, omp_in))
#pragma omp declare reduction(join : std::vector<int> : omp_out.insert(omp_out.end(), omp_in.begin(), omp_in.end()))

static int most_threads() { return omp_get_max_threads(); }

int main() {
  std::vector<long> values(9000), medians(values.size());
  std::vector<int> multiples;
  Best best;
#pragma omp parallel
  {
    std::vector<long> window;
#pragma omp for
    for (long& value : values) value = (&value - values.data()) * 7919 % 4001;
#pragma omp for schedule(guided) nowait
    for (int i = 0; i < 8990; ++i) {
      window.assign(&values[i], &values[i + 3]);
      medians[i] = std::max(std::min(window[0], window[1]), std::min(std::max(window[0], window[1]), window[2]));
    }
#pragma omp for reduction(best : best)
    for (int i = 0; i < 9000; ++i) best = better(best, {values[i], i});
  }
#pragma omp parallel for reduction(join : multiples)
  for (int i = 0; i < 9000; ++i)
    if (values[i] % 100 == 0) multiples.push_back(i);
#pragma omp parallel for
  for (int i = 0; i < 9000; ++i) medians[i] += most_threads();
  std::sort(multiples.begin(), multiples.end());
  printf("%ld at %d\n", best.value, best.place);
  show("medians", medians.data(), sizeof(long) * medians.size());
  show("multiples", multiples.data(), sizeof(int) * multiples.size());
}
