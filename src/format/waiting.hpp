// Items that wait, and locks that they share with host threads.
//
// A device has only a copy of the host's memory, so an item that waits for a host thread would wait for ever,
// and a lock that an item takes keeps no host thread out. So a thread that has waited long stops, and the
// host runs the round again on a fresh copy. Threads also log the locks that they take, and the host holds
// the real ones for a whole round.
#pragma once

#include "format/device.hpp"

namespace ferry::abi {

/// It follows the Outcome in memory, and is zeroed with it.
struct Waits {
  std::uint64_t patience;  // a thread waits for 2^(this + least_patience) cycles
  std::uint64_t progress;  // counts long waits that have ended, since one lock may serve a long queue
  Address noted[512];      // locks that are in the log already
};

inline constexpr unsigned least_patience = 27;

/// A Deferred::lock.
struct LockRecord {
  enum Kind : std::uint32_t { mutex, for_reading, for_writing, spin };

  Address address;
  Kind kind;
  std::uint32_t size;  // these three are of a spin lock
  std::uint64_t free;
  std::uint64_t held;

  auto operator<=>(const LockRecord&) const = default;
};

/// The size in a stop for a long wait. It is zero unless that was for a spin lock.
struct AwaitedLock {
  std::uint16_t size;
  std::uint16_t free;
  std::uint32_t held;
};

/// The support library's locks hold such values, by which the compiler tells them from the program's own.
constexpr std::uint32_t library_lock_value(unsigned low_byte) { return 0x7e22a400 | low_byte; }
constexpr bool is_library_lock_value(std::uint64_t value) {
  return (value & ~0xffULL) == library_lock_value(0);
}

}  // namespace ferry::abi
