// What is kept for one device from launch to launch.
#pragma once

#include <mutex>
#include <optional>

#include "runtime/gpu/mirror/page_table.hpp"

namespace ferry::runtime {

/// The plain buffers that rounds use.
struct Scratch {
  explicit Scratch(DeviceMemory& memory);

  DeviceMemory& memory;
  const std::uint64_t generation = memory.backend().generation();
  PageTable pages{memory};
  Buffer columns{memory};
  Buffer temporaries{memory};
  Buffer saved{memory};
  Buffer outcome{memory};
  Buffer stops{memory};
  Buffer frozen{memory};
  Buffer free_lists{memory};
  Buffer pools{memory};
  Buffer pool_blocks{memory};
  bool outcome_is_zero = false;
};

class Workspace {
 public:
  static constexpr std::uint64_t largest_heap = std::uint64_t{60}
                                                << 30;  // free lists count 16 bytes in 32 bits
  static constexpr std::uint64_t largest_log = std::uint64_t{4} << 30;

  /// The calling thread must have entered the backend.
  Workspace(Backend& backend, std::recursive_mutex& turn) : turn(turn), memory(backend, turn) {}

  /// Comes before `scratch`, whose buffers are gone if the application has reset the device.
  void begin_launch();
  void end_launch();
  Scratch& scratch() { return *scratch_; }
  /// Host addresses that nothing else can have, for the heap and then the log.
  Address reserved();

  std::recursive_mutex& turn;  // held by whoever uses the rest
  DeviceMemory memory;

 private:
  std::optional<Scratch> scratch_;
  Address reserved_ = 0;
};

}  // namespace ferry::runtime
