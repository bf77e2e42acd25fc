// The work of algorithms.cc with CUB, over data that is on the GPU. A time includes fetching a scalar result.
#include <cub/cub.cuh>
#include <thrust/device_vector.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cstdlib>

#include "algorithms.hpp"

namespace bench {
namespace {

using Values = thrust::device_vector<double>;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(1);
}

/// `call` takes CUB's first two arguments.
template <class Prepare, class Call, class Fetch>
double time_cub(const Prepare& prepare, const Call& call, const Fetch& fetch) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes));
  thrust::device_vector<char> scratch(bytes + 1);
  const auto run = [&] {
    check(call(scratch.data().get(), bytes));
    fetch();
  };
  return best_seconds(prepare, run);
}

void wait() { check(cudaDeviceSynchronize()); }

template <class T>
void download(T* to, const thrust::device_vector<T>& from) {
  check(cudaMemcpy(to, from.data().get(), from.size() * sizeof(T), cudaMemcpyDeviceToHost));
}

void print_values(const char* name, double seconds, const Values& values) {
  std::vector<double> result(values.size());
  download(result.data(), values);
  print_result(name, seconds, result);
}

struct Product {
  __host__ __device__ double operator()(int i) const { return a[i] * b[i]; }
  const double *a, *b;
};

void time_dot(const char* name, std::size_t size) {
  const Values a = random_values(size, 1), b = random_values(size, 2);
  Values total(1);
  double result = 0;
  const auto terms = thrust::make_transform_iterator(thrust::make_counting_iterator(0),
                                                     Product{a.data().get(), b.data().get()});
  const auto call = [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceReduce::Sum(scratch, bytes, terms, total.data().get(), static_cast<int>(size));
  };
  print_values(name, time_cub(wait, call, [&] { download(&result, total); }), total);
}

void time_min_index(const char* name, std::size_t size) {
  const Values a = random_values(size, 1);
  thrust::device_vector<cub::KeyValuePair<int, double>> found(1);
  cub::KeyValuePair<int, double> result;
  const auto call = [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceReduce::ArgMin(scratch, bytes, a.data().get(), found.data().get(),
                                     static_cast<int>(size));
  };
  const double seconds = time_cub(wait, call, [&] { download(&result, found); });
  print_result(name, seconds, {static_cast<double>(result.key)});
}

void time_histogram(const char* name, std::size_t size) {
  const thrust::device_vector<int> bins = random_bins(size);
  thrust::device_vector<unsigned> counts(bin_count);
  std::vector<unsigned> result(bin_count);
  const auto call = [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, bins.data().get(), counts.data().get(),
                                               bin_count + 1, 0, bin_count, static_cast<int>(size));
  };
  const double seconds = time_cub(wait, call, [&] { download(result.data(), counts); });
  print_result(name, seconds, {result.begin(), result.end()});
}

void time_scan(const char* name, std::size_t size) {
  const Values a = random_values(size, 1);
  Values result(size);
  const auto call = [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, a.data().get(), result.data().get(),
                                         static_cast<int>(size));
  };
  print_values(name, time_cub(wait, call, wait), result);
}

void time_copy_if(const char* name, std::size_t size) {
  const Values a = random_values(size, 1);
  Values result(size);
  thrust::device_vector<int> kept(1);
  int count = 0;
  const auto call = [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceSelect::If(scratch, bytes, a.data().get(), result.data().get(), kept.data().get(),
                                 static_cast<int>(size), IsSmall());
  };
  print_values(name, time_cub(wait, call, [&] { download(&count, kept); }), result);
}

void time_sort(const char* name, std::size_t size) {
  const Values a = random_values(size, 1);
  Values result(size);
  const auto refill = [&] {
    result = a;
    wait();
  };
  const auto call = [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceMergeSort::SortKeys(scratch, bytes, result.data().get(), static_cast<int>(size),
                                          IsNearerTheMiddle());
  };
  print_values(name, time_cub(refill, call, wait), result);
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) {
  using namespace bench;
  run_named({{"dot", time_dot},
             {"min-index", time_min_index},
             {"histogram", time_histogram},
             {"scan", time_scan},
             {"copy_if", time_copy_if},
             {"sort", time_sort}},
            count, arguments);
}
