// The workloads in CUDA. A kernel's time is that between two CUDA events, with the best block size. End to
// end adds plain cudaMemcpy from and to std::vectors, into buffers that are already allocated.
#include <cstdlib>

#include "harness.hpp"
#include "path_tracer.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

void require(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

void wait() {
  require(cudaGetLastError());
  require(cudaDeviceSynchronize());
}

template <class T>
struct Buffer {
  explicit Buffer(std::vector<T> values) : host(std::move(values)) { require(cudaMalloc(&card, bytes())); }
  Buffer(const Buffer&) = delete;
  ~Buffer() { cudaFree(card); }

  std::size_t bytes() const { return host.size() * sizeof(T); }
  void upload() const { require(cudaMemcpy(card, host.data(), bytes(), cudaMemcpyHostToDevice)); }

  std::vector<T> host;
  T* card = nullptr;
};

template <class T>
void download(Buffer<T>& buffer) {
  require(cudaMemcpy(buffer.host.data(), buffer.card, buffer.bytes(), cudaMemcpyDeviceToHost));
}

/// It times the second of two kernels, whose launch is hidden behind the first.
template <class Start>
double seconds_on_card(const Start& start) {
  cudaEvent_t events[2];
  for (cudaEvent_t& event : events) require(cudaEventCreate(&event));
  start();
  require(cudaEventRecord(events[0]));
  start();
  require(cudaEventRecord(events[1]));
  wait();
  float milliseconds = 0;
  require(cudaEventElapsedTime(&milliseconds, events[0], events[1]));
  for (cudaEvent_t event : events) require(cudaEventDestroy(event));
  return 1e-3 * milliseconds;
}

unsigned blocks_for(std::size_t count, unsigned block) { return (count + block - 1) / block; }

/// `start(results, block)` launches the kernel.
template <class Result, class Start, class... Inputs>
void measure_kernel(const std::string& name, std::size_t count, Start start, const Inputs&... inputs) {
  Buffer<Result> results{std::vector<Result>(count)};
  require(cudaMemset(results.card, 0xff, results.bytes()));
  const auto run = [&](unsigned block) { return seconds_on_card([&] { start(results.card, block); }); };
  (inputs.upload(), ...);
  unsigned best_block = 0;
  double best = INFINITY;
  for (const unsigned block : {32, 64, 128, 256, 512}) {
    const double seconds = run(block);
    if (seconds < best) best = seconds, best_block = block;
  }
  best = std::min(best, best_times([&] { return run(best_block); }, 0).kernel);
  const Times whole = best_times(
      [&] {
        (inputs.upload(), ...);
        start(results.card, best_block);
        download(results);
        return 0.0;
      },
      0);
  print_row(name.c_str(), {best, whole.end_to_end}, results.host);
}

template <class Work>
__global__ void fill(double* __restrict__ results, std::size_t count, const __grid_constant__ Work work) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) results[i] = work(i);
}

template <class Work, class... Inputs>
void measure(const std::string& name, std::size_t count, Work work, const Inputs&... inputs) {
  const auto start = [&](double* results, unsigned block) {
    fill<<<blocks_for(count, block), block>>>(results, count, work);
  };
  measure_kernel<double>(name, count, start, inputs...);
}

__global__ void stream_pairs(double2* __restrict__ y, const double2* __restrict__ x, std::size_t pairs) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < pairs) y[i] = {2 * x[i].x + 1, 2 * x[i].y + 1};
}

void stream(const char* name, std::size_t count) {
  const Buffer x(tabulate(count, ramp));
  const auto start = [&](double* y, unsigned block) {
    stream_pairs<<<blocks_for(count / 2, block), block>>>(reinterpret_cast<double2*>(y),
                                                          reinterpret_cast<double2*>(x.card), count / 2);
  };
  measure_kernel<double>(name, count, start, x);
}

void gather(const char* name, std::size_t count) {
  const Buffer x(tabulate(count, ramp));
  measure(name, count, [x = x.card, count] __device__(std::size_t i) { return x[shuffled(i, count)]; }, x);
}

/// CUDA has no std::map. The nearest thing is a binary search of sorted keys.
void look_up(const char* name, std::size_t count) {
  const Buffer keys(tabulate(count, [](std::size_t i) { return 3 * i; }));
  const Buffer values(tabulate(count, ramp));
  const auto find = [keys = keys.card, values = values.card, count] __device__(std::size_t i) {
    const std::size_t key = 3 * shuffled(i, count);
    std::size_t place = 0;
    for (std::size_t step = count / 2; step > 0; step /= 2) place += keys[place + step] <= key ? step : 0;
    return values[place];
  };
  measure(name + std::string(":sorted-array"), count, find, keys, values);
}

__global__ void step_plate(const double* __restrict__ heat, double* __restrict__ next, unsigned side) {
  const unsigned row = blockIdx.y * blockDim.y + threadIdx.y;
  const unsigned column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < side && column < side) next[row * side + column] = diffuse(heat, row, column, side);
}

/// Queues all steps, and waits once.
void stencil(const char* name, std::size_t side) {
  const Buffer first(tabulate(side * side, first_heat));
  Buffer last{std::vector<double>(side * side)};
  for (const dim3 block : {dim3(256, 1), dim3(64, 4)}) {
    const dim3 grid(blocks_for(side, block.x), blocks_for(side, block.y));
    const Times times = best_times(
        [&] {
          first.upload();
          double* heat = last.card;
          double* next = first.card;
          step_plate<<<grid, block>>>(next, heat, side);
          wait();
          const double seconds = seconds_for([&] {
            for (int step = 1; step < stencil_steps; ++step, std::swap(heat, next)) {
              step_plate<<<grid, block>>>(heat, next, side);
            }
            wait();
          });
          require(cudaMemcpy(last.host.data(), heat, last.bytes(), cudaMemcpyDeviceToHost));
          return seconds;
        },
        0);
    print_row(name, times, last.host);
  }
}

void launch(const char* name, std::size_t count) {
  const Buffer x(tabulate(count, ramp));
  Buffer y{std::vector<double>(count)};
  x.upload();
  const auto work = [x = x.card] __device__(std::size_t i) { return 2 * x[i] + 1; };
  const Times times = best_times([&] {
    for (int k = 0; k < launches; ++k) fill<<<blocks_for(count, 128), 128>>>(y.card, count, work), wait();
    return 0.0;
  });
  download(y);
  print_row(name, {times.end_to_end / launches, times.end_to_end / launches}, y.host);
}

void black_scholes(const char* name, std::size_t count) {
  const Buffer book(tabulate(count, contract));
  measure(name, count, [book = book.card] __device__(std::size_t i) { return european_call(book[i]); }, book);
}

void lattice(const char* name, std::size_t count) {
  const Buffer book(tabulate(count, contract));
  measure(name, count, [book = book.card] __device__(std::size_t i) { return american_put(book[i]); }, book);
}

void mandelbrot(const char* name, std::size_t count) {
  measure(name, count, [] __device__(std::size_t i) { return escape_count(i); });
}

void bound(const char* name, std::size_t count) {
  measure(name, count, [temperature = 10.0] __device__(std::size_t i) {
    return slice([&](double x) { return radiance(x, temperature); }, i);
  });
}

// CUDA's virtual calls work only on objects that were built on the GPU.
__device__ const Term* formula;
__device__ const Shape* objects[shape_count];
__constant__ TaggedShape tagged_shapes[shape_count];

__global__ void build_on_card() {
  formula = build_formula();
  for (int k = 0; k < shape_count; ++k) objects[k] = tagged_shapes[k].make_object();
}

void virtual_tree(const char* name, std::size_t count) {
  measure(name, count, [flat = FlatFormula()] __device__(std::size_t i) { return slice(flat, i); });
  measure(name + std::string(":calls"), count, [] __device__(std::size_t i) {
    return slice([root = formula](double x) { return root->value(x); }, i);
  });
}

/// Stages the other stars in shared memory. `Approximate` gives up IEEE division and roots for CUDA's rsqrt.
template <bool Approximate>
__global__ void step_stars(Star* __restrict__ next, const Star* __restrict__ stars, unsigned count) {
  struct alignas(16) Source {
    Vector position;
    double mass;
  };
  __shared__ Source tile[512];
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;  // the count is a multiple of the block
  const Star self = stars[i];
  Vector acceleration{};
  for (unsigned first = 0; first < count; first += blockDim.x) {
    tile[threadIdx.x] = {stars[first + threadIdx.x].position, stars[first + threadIdx.x].mass};
    __syncthreads();
#pragma unroll 4
    for (unsigned k = 0; k < blockDim.x; ++k) {
      const Vector gap = tile[k].position - self.position;
      const double inverse = rsqrt(dot(gap, gap) + softening);
      acceleration = acceleration + (Approximate ? tile[k].mass * inverse * inverse * inverse * gap
                                                 : pull(self.position, tile[k].position, tile[k].mass));
    }
    __syncthreads();
  }
  next[i] = advance(self, acceleration);
}

void n_body(const char* name, std::size_t count) {
  const Buffer stars(tabulate(count, star));
  const auto with = [&](auto kernel) {
    return [&, kernel](Star* next, unsigned block) {
      kernel<<<count / block, block>>>(next, stars.card, count);
    };
  };
  measure_kernel<Star>(name, count, with(step_stars<false>), stars);
  measure_kernel<Star>(name + std::string(":rsqrt"), count, with(step_stars<true>), stars);
}

void monte_carlo(const char* name, std::size_t count) {
  const Contract option = asian;
  measure(name, count, [option] __device__(std::size_t i) { return asian_payoff(option, i); });
}

struct TaggedScene {
  __device__ std::size_t size() const { return shape_count; }
  __device__ const TaggedShape* operator[](std::size_t k) const { return &tagged_shapes[k]; }
};

struct VirtualScene {
  __device__ std::size_t size() const { return shape_count; }
  __device__ const Shape* operator[](std::size_t k) const { return objects[k]; }
};

void path_tracer(const char* name, std::size_t side) {
  measure(name, side * side, [side] __device__(std::size_t i) { return trace(TaggedScene{}, i, side); });
  measure(name + std::string(":calls"), side * side,
          [side] __device__(std::size_t i) { return trace(VirtualScene{}, i, side); });
}

void newton(const char* name, std::size_t count) {
  const Buffer orbits(tabulate(count, orbit));
  measure(
      name, count, [orbits = orbits.card] __device__(std::size_t i) { return eccentric_anomaly(orbits[i]); },
      orbits);
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) {
  using namespace bench;
  require(cudaDeviceSetLimit(cudaLimitStackSize, 4 << 10));
  require(cudaMemcpyToSymbol(tagged_shapes, tabulate(shape_count, shape).data(), sizeof tagged_shapes));
  build_on_card<<<1, 1>>>();
  wait();
  run_named({{"stream", stream},
             {"gather", gather},
             {"std-map", look_up},
             {"stencil", stencil},
             {"launch", launch},
             {"black-scholes", black_scholes},
             {"lattice", lattice},
             {"mandelbrot", mandelbrot},
             {"bound", bound},
             {"virtual", virtual_tree},
             {"n-body", n_body},
             {"monte-carlo", monte_carlo},
             {"path-tracer", path_tracer},
             {"newton", newton}},
            count, arguments);
}
