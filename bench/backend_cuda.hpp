// The CUDA backend: a kernel for each loop, CUB for sums, and memory from the stream's pool. See backend.hpp.
#pragma once

#include <cub/device/device_reduce.cuh>
#include <cuda/std/functional>
#include <thrust/iterator/counting_iterator.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

#define LOOP [=] __device__
#define IN_LOOPS __host__ __device__

namespace bench {

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

__device__ inline int count_one_more(int& number) { return atomicAdd(&number, 1); }

__device__ inline void replace(int& number, int from, int to) {
  if (number == from) atomicCAS(&number, from, to);
}

/// By default the pool gives its free memory back to the driver at each wait.
inline cudaError_t keep_freed_memory() {
  cudaMemPool_t pool = nullptr;
  check(cudaDeviceGetDefaultMemPool(&pool, 0));
  std::uint64_t threshold = UINT64_MAX;
  return cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold);
}

template <class T>
T* allocate_on_device(std::size_t count) {
  static const cudaError_t pool_status = keep_freed_memory();
  check(pool_status);
  T* data = nullptr;
  check(cudaMallocAsync(&data, count * sizeof(T), nullptr));
  return data;
}

/// A copy, such as a lambda's capture, refers to the same elements and does not own them.
template <class T, bool zeroed>
class DeviceVector {
 public:
  explicit DeviceVector(std::size_t count) : data_(allocate_on_device<T>(count)), size_(count) {
    if (zeroed) check(cudaMemsetAsync(data_, 0, count * sizeof(T)));
  }
  explicit DeviceVector(const std::vector<T>& values) : DeviceVector(values.size()) {
    check(cudaMemcpy(data_, values.data(), size_ * sizeof(T), cudaMemcpyHostToDevice));
  }
  IN_LOOPS DeviceVector(const DeviceVector& other) : data_(other.data_), size_(other.size_), owns_(false) {}
  DeviceVector& operator=(const DeviceVector&) = delete;
  IN_LOOPS ~DeviceVector() {
#ifndef __CUDA_ARCH__
    if (owns_) check(cudaFreeAsync(data_, nullptr));
#endif
  }

  void swap(DeviceVector& other) {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(owns_, other.owns_);
  }

  T* data() const { return data_; }
  std::size_t size() const { return size_; }
  IN_LOOPS T& operator[](std::size_t index) const { return data_[index]; }

 private:
  T* data_;
  std::size_t size_;
  bool owns_ = true;
};

template <class Body>
__global__ void run_items(std::size_t count, Body body) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) body(i);
}

template <class Body>
__global__ void run_cells(std::size_t side, Body body) {
  const std::size_t x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < side && y < side) body(blockIdx.z, y, x);
}

/// CUB's host code cannot see what a device lambda returns.
template <class Term>
struct DoubleTerm {
  Term term;
  __device__ double operator()(unsigned i) const { return term(i); }
};

struct Backend {
  template <class T>
  using Vector = DeviceVector<T, true>;
  template <class T>
  using Uninitialised = DeviceVector<T, false>;

  template <class Body>
  static void for_each(std::size_t count, const Body& body) {
    run_items<<<(count + 255) / 256, 256>>>(count, body);
  }

  template <class Body>
  static void for_each_cell(std::size_t side, const Body& body) {
    run_cells<<<dim3((side + 63) / 64, (side + 3) / 4, side), dim3(64, 4)>>>(side, body);
  }

  template <class Term>
  static double sum(std::size_t count, const Term& term) {
    static double* total = nullptr;  // pinned, so that the kernel writes it with no copy
    if (!total) check(cudaMallocHost(&total, sizeof *total));
    std::size_t bytes = 1 << 20;  // CUB fails if it needs more
    static char* const scratch = allocate_on_device<char>(bytes);
    check(cub::DeviceReduce::TransformReduce(scratch, bytes, thrust::counting_iterator<unsigned>(0), total,
                                             static_cast<unsigned>(count), cuda::std::plus<double>(),
                                             DoubleTerm<Term>{term}, 0.0));
    wait();
    return *total;
  }

  static void wait() {
    check(cudaGetLastError());
    check(cudaStreamSynchronize(nullptr));
  }

  static double get(const Vector<double>& numbers, std::size_t index) {
    double value = 0;
    check(cudaMemcpy(&value, numbers.data() + index, sizeof value, cudaMemcpyDeviceToHost));
    return value;
  }
  static void set(Vector<double>& numbers, std::size_t index, double value) {
    check(cudaMemcpyAsync(numbers.data() + index, &value, sizeof value, cudaMemcpyHostToDevice));
  }

  template <class T, class Reader>
  static double read(const Vector<T>& elements, const Reader& reader) {
    std::vector<T> copy(elements.size());
    check(cudaMemcpy(copy.data(), elements.data(), copy.size() * sizeof(T), cudaMemcpyDeviceToHost));
    return reader(copy.data());
  }

  static double* allocate(std::size_t count) { return allocate_on_device<double>(count); }
  static void release(double* numbers) { check(cudaFreeAsync(numbers, nullptr)); }
};

}  // namespace bench
