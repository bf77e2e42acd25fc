// Runs the lanes of a tile on one thread. Each has a stack of its own, and gives way to the next at a
// barrier.
#pragma once

#include <array>
#include <cstddef>

#include "ferry/detail/sequence.hpp"
#include "format/device.hpp"

namespace ferry::runtime::emulated {

using KernelEntry = void (*)(const abi::EmulatedThread*, const std::uint64_t* parameters);

inline constexpr int poison = 0xfb;

class Lanes {
 public:
  Lanes();
  Lanes(const Lanes&) = delete;
  Lanes& operator=(const Lanes&) = delete;
  ~Lanes();

  /// If a lane stops, the others end at their next barrier.
  void run_tile(KernelEntry kernel, const std::uint64_t* parameters, std::uint64_t tile,
                std::size_t shared_bytes);

 private:
  struct Lane {
    abi::EmulatedThread self;
    void* stack_pointer;
  };

  static void start();
  static void give_way();
  static void end();

  char* memory_;  // the stacks, and then the tile's memory, which ends at a guard page
  std::array<Lane, detail::tile_lanes> lanes_{};
  KernelEntry kernel_ = nullptr;
  const std::uint64_t* parameters_ = nullptr;
  Lane* running_ = nullptr;
  void* own_stack_pointer_ = nullptr;
  bool has_ended_ = false;
};

}  // namespace ferry::runtime::emulated
