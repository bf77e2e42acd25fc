#include <omp.h>
#include <pthread.h>

#include <array>
#include <thread>

#include "state.hpp"

int main() {
  std::vector<std::array<double, 8>> scratch(omp_get_max_threads());
  show("numbered", [&](std::size_t i) {
    auto& own = scratch[omp_get_thread_num()];
    for (double& x : own) x = i;
    return slowly(1) + own[i % 8] - i;
  });

  long sum = 0;
  show("critical", [&](std::size_t) {
#pragma omp critical
    ++sum;
    return 1;
  });
  std::printf("sum %ld\n", sum);

  pthread_key_t key;
  double rate = 5;
  pthread_key_create(&key, nullptr);
  pthread_setspecific(key, &rate);
  show("key", [&](std::size_t) { return *static_cast<double*>(pthread_getspecific(key)); });

  const std::thread::id caller = std::this_thread::get_id();
  show("id", [&](std::size_t i) {
    if (std::this_thread::get_id() != caller) return 1.0;
    for (double& x : scratch[0]) x = i;
    return slowly(1) + scratch[0][i % 8] - i;
  });
}
