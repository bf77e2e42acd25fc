// Where the steps' loops run and their data lives. A program has one `Backend`: CUDA under nvcc, OpenMP under
// -fopenmp, and otherwise ferry, over std::vector or with -DARRAYS over ferry::Array.
#pragma once

#ifdef __CUDACC__
#include "backend_cuda.hpp"
#else
#include "backend_host.hpp"
#endif

namespace bench {

template <class B, class T>
using Vector = typename B::template Vector<T>;

/// For a temporary that is written before it is read.
template <class B, class T>
using Uninitialised = typename B::template Uninitialised<T>;

}  // namespace bench
