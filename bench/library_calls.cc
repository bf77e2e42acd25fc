// Times the C library's calls that ferry watches, in a program that never uses a GPU. With -DWITHOUT_FERRY it
// is the same program without ferry.
#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "harness.hpp"

#ifndef WITHOUT_FERRY
#include <ferry/ferry.hpp>
#endif

namespace {

/// Keeps the compiler from removing an allocation or a write.
void use(void* memory) { asm volatile("" : : "r"(memory) : "memory"); }

/// Prints the time of 100,000 calls. Each returns its part of the checksum.
template <class Call>
void time_calls(const std::string& name, const Call& call) {
  double total = 0;
  const bench::Times times = bench::best_times([&] {
    return bench::seconds_for([&] {
      long parts = 0;
      for (int k = 0; k < 100000; ++k) parts += call(k);
      total = static_cast<double>(parts);
    });
  });
  std::printf("%s %.9f %.15g\n", name.c_str(), times.kernel, total);
}

}  // namespace

int main() {
  std::vector<unsigned char> buffer(1 << 20);
#ifndef WITHOUT_FERRY
  ferry::for_each(16, [&](std::size_t i) { buffer[i] = 1; });  // so light that `auto` keeps it on the CPU
#endif

  for (const std::size_t size : {64, 4096, 65536, 1048576}) {
    time_calls("malloc-free-" + std::to_string(size), [&](int) {
      void* block = std::malloc(size);
      use(block);
      const bool succeeded = block != nullptr;
      std::free(block);
      return succeeded;
    });
  }
  for (std::size_t size : {64, 4096, 40960}) {
    use(&size);
    time_calls("memset-" + std::to_string(size), [&](int k) {
      std::memset(buffer.data(), k, size);
      use(buffer.data());
      return buffer[0];
    });
  }
  const int sink = open("/dev/null", O_WRONLY);
  time_calls("write-64", [&](int) { return write(sink, buffer.data(), 64); });
  return close(sink) != 0;
}
