// The same as first_launch.cc, with NVRTC and the driver's JIT. Like ferry, it opens its compiler on demand.
#include <nvrtc.h>

#include <cstdlib>
#include <fstream>

#include "first_launch.hpp"

#define NVRTC(function) reinterpret_cast<decltype(&function)>(dlsym(nvrtc, #function))

namespace {

void require(int status) {
  if (status == 0) return;
  std::fprintf(stderr, "NVRTC or CUDA failed with status %d\n", status);
  std::exit(1);
}

std::string compile(const char* file, const cudaDeviceProp& card) {
  void* nvrtc = bench::open_library("libnvrtc.so");
  std::string source;
  std::getline(std::ifstream(file), source, '\0');
  source += "\nextern \"C\" __global__ void kernel(double* x) { *x = f(*x); }";
  const char* header = "#define M_SQRT1_2 0.70710678118654752440";  // NVRTC has the functions built in
  const char* header_name = "math.h";
  const std::string target = "-arch=compute_" + std::to_string(10 * card.major + card.minor);
  const char* options[] = {target.c_str(), "-default-device"};
  nvrtcProgram program;
  require(NVRTC(nvrtcCreateProgram)(&program, source.c_str(), file, 1, &header, &header_name));
  require(NVRTC(nvrtcCompileProgram)(program, 2, options));
  std::size_t size = 0;
  require(NVRTC(nvrtcGetPTXSize)(program, &size));
  std::string ptx(size, '\0');
  require(NVRTC(nvrtcGetPTX)(program, ptx.data()));
  return ptx;
}

void run(const std::string& ptx, double* on_card) {
  cudaLibrary_t library;
  cudaKernel_t kernel;
  void* arguments[] = {&on_card};
  require(cudaLibraryLoadData(&library, ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  require(cudaLibraryGetKernel(&kernel, library, "kernel"));
  require(cudaLaunchKernel(kernel, 1, 1, arguments));
}

}  // namespace

int main(int count, char** arguments) {
  cudaDeviceProp card;
  double* on_card = nullptr;
  double value = 0.5;
  require(cudaGetDeviceProperties(&card, 0));
  require(cudaMalloc(&on_card, sizeof value));
  // ferry's start runs a kernel too, which may load the driver's JIT.
  run(".version 7.0\n.target sm_75\n.address_size 64\n.entry kernel(.param .u64 x) { ret; }", on_card);
  if (count < 2) return 0;
  bench::open_libraries(arguments + 2);
  const double seconds = bench::seconds_for([&] {
    require(cudaMemcpy(on_card, &value, sizeof value, cudaMemcpyHostToDevice));
    run(compile(arguments[1], card), on_card);
    require(cudaMemcpy(&value, on_card, sizeof value, cudaMemcpyDeviceToHost));
  });
  std::printf("%.9f %.15g\n", seconds, value);
}
