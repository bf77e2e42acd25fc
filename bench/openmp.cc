#include "openmp.hpp"

#include <omp.h>

namespace bench {

void share_out(std::size_t count, bool dynamic, const std::function<void(std::size_t, std::size_t)>& run) {
  const std::size_t threads = omp_get_max_threads();
  if (threads == 1) return run(0, count);
  const std::size_t parts = dynamic ? 16 * threads : threads;
  omp_set_schedule(dynamic ? omp_sched_dynamic : omp_sched_static, 1);
#pragma omp parallel for schedule(runtime)
  for (std::size_t part = 0; part < parts; ++part) run(count * part / parts, count * (part + 1) / parts);
}

}  // namespace bench
