#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace ferry {

/// Where a loop runs. Converts from "auto", "cpu", "gpu", "gpu:N" and "emulated".
struct Device {
  enum Kind { from_environment, automatic, cpu, gpu, emulated };

  /// With no number, a process takes the GPU of its MPI rank on the machine, or else the first.
  static constexpr int own = -1;

  Kind kind = from_environment;  // FERRY_DEVICE, or else `automatic`
  int index = own;               // which GPU

  constexpr Device() = default;
  constexpr Device(Kind kind, int index = own) : kind(kind), index(index) {}
  Device(std::string_view name);
  Device(const char* name) : Device(std::string_view(name)) {}
  Device(const std::string& name) : Device(std::string_view(name)) {}

  std::string name() const;
};

/// How to integrate in several dimensions.
enum class Method { automatic, cubature, sampling };

/// The optional last argument of every parallel call. Compiled programs hold this layout, so no field moves.
struct Options {
  Device device;
  unsigned threads = 0;  // CPU threads; 0 means FERRY_THREADS, or else all
  bool verbose = false;  // as FERRY_LOG=1

  // An integral has converged when its error is within either tolerance.
  double relative_tolerance = 1e-10;
  double absolute_tolerance = 1e-14;
  std::size_t max_evaluations = 0;    // of the integrand; 0 leaves it to the method
  Method method = Method::automatic;  // its upper bytes are always 0: the room for later options
  std::uint64_t seed = 0;             // for Method::sampling
};

}  // namespace ferry
