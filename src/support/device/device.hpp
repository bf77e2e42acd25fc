// Code in this folder runs on the device with the device's own addresses: the compiler links it after it has
// translated every other access.
#pragma once

#include <cstdint>

#include "format/device.hpp"
#include "format/windows.hpp"
#include "support/primitives.hpp"

// The compiler defines these for each target.
extern "C" {
extern const ferry::abi::LaunchBlock ferry_launch_block;
extern const ferry::abi::Window ferry_windows[ferry::abi::window_count];
[[noreturn]] void ferry_device_exit() noexcept;
/// A kernel that keeps nothing else for a thread has this in place of a ThreadState.
[[gnu::const]] std::uint32_t* ferry_device_short_state() noexcept;
/// One of the two functions in thread.cc that give the running item.
std::uint64_t ferry_device_item() noexcept;
/// A barrier for a tile. Returns how many of its lanes have not ended.
[[clang::convergent]] std::uint32_t ferry_device_count_at_barrier() noexcept;
void ferry_device_pause() noexcept;
void ferry_device_prefetch(const void* pointer) noexcept;
[[gnu::const]] std::uint64_t ferry_device_thread_number() noexcept;
/// True for the thread's stack and its ThreadState.
[[gnu::const]] bool ferry_device_is_local(const void* pointer) noexcept;
}

namespace ferry::device {

using abi::Address;
using abi::StopReason;

inline const abi::LaunchBlock& launch() { return ferry_launch_block; }

/// The cast tells NVPTX that this is global memory.
template <class T>
T* at(Address device_address) {
  using Global = __attribute__((address_space(1))) char*;
  return reinterpret_cast<T*>((char*)reinterpret_cast<Global>(device_address));
}

template <class T>
T* mirrored(Address host_address) {
  // Sparing the low half would save an instruction, but short of registers ptxas 13.0 then loses that half.
  return at<T>(host_address ^ launch().mask);
}

inline abi::Outcome& outcome() { return *at<abi::Outcome>(launch().outcome); }

template <class T>
T fetch_add(T& counter, T amount) {
  return __atomic_fetch_add(&counter, amount, __ATOMIC_RELAXED);
}

/// Reports to the host and ends the thread. A trap would destroy the application's CUDA context.
[[noreturn]] void stop(StopReason reason, std::uint32_t site = 0, Address address = 0,
                       std::uint64_t size = 0);

}  // namespace ferry::device

extern "C" {
/// Ends the thread if another has stopped, since that one may hold a lock.
void ferry_device_poll();
char* ferry_device_reach_loads(char* pointer, bool may_be_local, std::uint64_t size, std::uint32_t site,
                               std::uint32_t window = 0);
char* ferry_device_reach_stores(char* pointer, bool may_be_local, std::uint64_t size, std::uint32_t site,
                                std::uint32_t window = 0);
/// How many of those bytes lie before the first page that the host cannot read.
std::uint64_t ferry_device_probe(const char* pointer, std::uint64_t size);
void ferry_device_count_live_blocks();
/// As memmove, between device addresses.
void ferry_device_move(char* to, const char* from, std::uint64_t size);
void ferry_device_fill(char* to, std::uint8_t byte, std::uint64_t size);
}
