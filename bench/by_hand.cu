// The workloads in CUDA. Prints "name seconds checksum" for each, with the data already on the card.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "workloads.hpp"

namespace {

void require(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

template <class Work>
__global__ void fill(double* results, std::size_t count, Work work) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) results[i] = work(i);
}

template <class Work>
void measure(const char* name, std::size_t count, Work work) {
  double* on_card = nullptr;
  require(cudaMalloc(&on_card, count * sizeof(double)));
  double best = INFINITY;
  for (int run = 0; run < bench::repeats; ++run) {
    const auto start = std::chrono::steady_clock::now();
    fill<<<(count + 127) / 128, 128>>>(on_card, count, work);
    require(cudaDeviceSynchronize());
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    require(cudaGetLastError());
  }
  std::vector<double> results(count);
  require(cudaMemcpy(results.data(), on_card, count * sizeof(double), cudaMemcpyDeviceToHost));
  require(cudaFree(on_card));
  std::printf("%s %.9f %.15g\n", name, best, std::accumulate(results.begin(), results.end(), 0.0));
}

// CUDA's virtual calls work only on objects that were built on the GPU.
__device__ const bench::Term* formula;
__global__ void build_on_card() { formula = bench::build_formula(); }

struct FlatFormula {
  double slopes[8], offsets[8];

  __device__ double product(int leaf, double x) const {
    return (slopes[leaf] * x + offsets[leaf]) * (slopes[leaf + 1] * x + offsets[leaf + 1]);
  }
  __device__ double operator()(double x) const {
    return (product(0, x) + product(2, x)) * (product(4, x) + product(6, x));
  }
};

}  // namespace

int main() {
  constexpr bench::Sizes sizes = bench::gpu_sizes;
  std::vector<bench::Contract> on_host(sizes.options);
  for (std::size_t i = 0; i < on_host.size(); ++i) on_host[i] = bench::contract(i);
  bench::Contract* book = nullptr;
  require(cudaMalloc(&book, sizeof *book * on_host.size()));
  require(cudaMemcpy(book, on_host.data(), sizeof *book * on_host.size(), cudaMemcpyHostToDevice));

  measure("black-scholes", sizes.options,
          [=] __device__(std::size_t i) { return bench::european_call(book[i]); });
  measure("lattice", sizes.lattices, [=] __device__(std::size_t i) { return bench::american_put(book[i]); });
  measure("mandelbrot", sizes.pixels, [] __device__(std::size_t i) { return bench::escape_count(i); });
  measure("bound", sizes.slices, [temperature = 10.0] __device__(std::size_t i) {
    return bench::slice([&](double x) { return bench::radiance(x, temperature); }, i);
  });

  FlatFormula flat;
  for (int leaf = 0; leaf < 8; ++leaf) {
    flat.slopes[leaf] = bench::slope_of(leaf);
    flat.offsets[leaf] = bench::offset_of(leaf);
  }
  measure("virtual", sizes.slices, [=] __device__(std::size_t i) { return bench::slice(flat, i); });

  require(cudaDeviceSetLimit(cudaLimitStackSize, 4 << 10));
  build_on_card<<<1, 1>>>();
  measure("virtual:calls", sizes.slices, [] __device__(std::size_t i) {
    return bench::slice([root = formula](double x) { return root->value(x); }, i);
  });
}
