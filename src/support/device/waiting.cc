// format/waiting.hpp has the design.
#include "format/waiting.hpp"

#include <iterator>

#include "support/device/device.hpp"

namespace ferry::device {
namespace {

constexpr std::uint64_t turns_between_looks = 64;

abi::Waits& waits() { return *at<abi::Waits>(launch().outcome + sizeof(abi::Outcome)); }

/// Of one read in a waiting loop. The compiler zeroes it before the loop.
struct Wait {
  std::uint64_t turns;  // in which the read has seen the same
  std::uint64_t seen;
  std::uint64_t since;  // in cycles
  std::uint64_t progress;
};

[[gnu::noinline]] void note(const abi::LockRecord& lock) {
  // Threads may overwrite each other's entries, and then only log a lock again.
  const Address key = lock.address << 2 | lock.kind;
  Address& noted = waits().noted[lock.address / 8 % std::size(waits().noted)];
  if (__atomic_load_n(&noted, __ATOMIC_RELAXED) == key) return;
  __atomic_store_n(&noted, key, __ATOMIC_RELAXED);
  *mirrored<abi::LockRecord>(
      reinterpret_cast<Address>(ferry_device_defer(abi::Deferred::lock, sizeof lock))) = lock;
}

}  // namespace

extern "C" {

[[gnu::always_inline]] void ferry_device_wait(Wait* wait, Address address, std::uint64_t value,
                                              std::uint32_t site, std::uint64_t awaited_lock) {
  if (const std::uint64_t seen = value ^ address << 16; seen != wait->seen) {
    if (wait->turns >= turns_between_looks) fetch_add(waits().progress, std::uint64_t{1});
    wait->seen = seen;
    wait->turns = 0;
  }
  if (++wait->turns % turns_between_looks != 0) return;
  ferry_device_poll();
  const std::uint64_t now = __builtin_readcyclecounter();
  const std::uint64_t progress = __atomic_load_n(&waits().progress, __ATOMIC_RELAXED);
  if (wait->turns == turns_between_looks || progress != wait->progress) {
    wait->since = now;
    wait->progress = progress;
  }
  if (static_cast<std::int64_t>(now - wait->since) >> (abi::least_patience + waits().patience) > 0)
    stop(StopReason::waited_long, site, address, awaited_lock);
}

void ferry_device_note_spin_lock(Address address, std::uint32_t size, std::uint64_t found, std::uint64_t free,
                                 std::uint64_t held) {
  if (found == free) note({address, abi::LockRecord::spin, size, free, held});
}

void ferry_device_note_lock(const void* lock, abi::LockRecord::Kind kind) noexcept {
  if (!ferry_device_is_local(lock)) note({reinterpret_cast<Address>(lock), kind, 0, 0, 0});
}

void ferry_device_ask_for_lock(const void* lock, abi::LockRecord::Kind kind) noexcept {
  stop(StopReason::lock_held, 0, reinterpret_cast<Address>(lock), kind);
}
}

}  // namespace ferry::device
