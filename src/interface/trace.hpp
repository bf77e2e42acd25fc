// What a traced kernel tells the runtime as it runs, so that races between its items can be found.
#pragma once

#include <cstdint>

namespace ferry::abi {

enum class Event : std::uint32_t {
  item,  // begins; `size` is its index
  read,
  write,
  atomic_read,
  atomic_write,
  acquire,
  release,
  allocate,  // the bytes have no past
  enter,     // the site calls a function, whose accesses are its own unless they have a site
  leave
};

}  // namespace ferry::abi

/// The address is the host's. The kernel finds this function in the runtime library when it is loaded.
extern "C" void ferry_device_trace(ferry::abi::Event event, std::uint64_t address, std::uint64_t size,
                                   std::uint32_t site) noexcept;
