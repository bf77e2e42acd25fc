// first_launch [FILE [LIBRARY...]]: starts the GPU, opens the libraries, and then times loading the file and
// running its f(x) there once. Prints "seconds result". Run it first with no file, so that its start finds a
// kernel in the caches and leaves the compiler unloaded.
#include "first_launch.hpp"

#include <ferry/ferry.hpp>

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape)
  const ferry::Options on_gpu{.device = ferry::Device::gpu};
  std::vector<double> values{0};
  ferry::for_each(1, [&](std::size_t i) { values[i] = 0.5; }, on_gpu);
  if (count < 2) return 0;
  bench::open_libraries(arguments + 2);
  const double seconds = bench::seconds_for([&] {
    values = ferry::map(ferry::load({arguments[1]}, {"-march=native"}).function<double(double)>("f"), values,
                        on_gpu);
  });
  std::printf("%.9f %.15g\n", seconds, values[0]);
}
