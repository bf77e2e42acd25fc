// Times CUB's sum of data that is already on the GPU, from the launch to the end of the wait.
#include <cub/device/device_reduce.cuh>
#include <thrust/device_vector.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>

int main() {
  constexpr int count = 1 << 28;
  thrust::device_vector<double> terms(count, 0.1), total(1);
  std::size_t bytes = 0;
  cub::DeviceReduce::Sum(nullptr, bytes, terms.data().get(), total.data().get(), count);
  thrust::device_vector<char> scratch(bytes);
  double best = INFINITY;
  for (int run = 0; run < 20; ++run) {
    cudaDeviceSynchronize();
    const auto start = std::chrono::steady_clock::now();
    cub::DeviceReduce::Sum(scratch.data().get(), bytes, terms.data().get(), total.data().get(), count);
    cudaDeviceSynchronize();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  for (const char* name : {"kernel", "call"})
    std::printf("%s %.9f %.15g\n", name, best, static_cast<double>(total[0]));
}
