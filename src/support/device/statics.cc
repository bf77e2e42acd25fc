// Function-local statics are initialised inside the transaction, by the first item to reach them.
// A guard's first byte says that it is done. The host's run-time library uses the first four bytes, so the
// device takes the other four as its lock. At commit the host takes the real guard.
#include "support/device/device.hpp"

namespace ferry::device {
namespace {

std::uint32_t* lock_of(Address guard) { return mirrored<std::uint32_t>(guard + 4); }

Address* defer(abi::Deferred kind, std::size_t words) {
  return mirrored<Address>(reinterpret_cast<Address>(ferry_device_defer(kind, words * sizeof(Address))));
}

}  // namespace

extern "C" {

void __cxa_guard_abort(void* guard) noexcept {
  __atomic_store_n(lock_of(reinterpret_cast<Address>(guard)), 0, __ATOMIC_RELEASE);
}

int __cxa_guard_acquire(void* guard) {
  const auto address = reinterpret_cast<Address>(guard);
  ferry_device_reach_stores(static_cast<char*>(guard), false, 8, 0);
  while (__atomic_load_n(mirrored<std::uint8_t>(address), __ATOMIC_ACQUIRE) == 0) {
    if (__atomic_exchange_n(lock_of(address), 1, __ATOMIC_ACQUIRE) == 0) {
      if (__atomic_load_n(mirrored<std::uint8_t>(address), __ATOMIC_ACQUIRE) == 0) return 1;
      __cxa_guard_abort(guard);
    }
    ferry_device_poll();
  }
  return 0;
}

void __cxa_guard_release(void* guard) noexcept {
  const auto address = reinterpret_cast<Address>(guard);
  *defer(abi::Deferred::initialised_static, 1) = address;
  __atomic_store_n(mirrored<std::uint8_t>(address), 1, __ATOMIC_RELEASE);
  __cxa_guard_abort(guard);
}

int __cxa_atexit(void (*destroy)(void*), void* object, void* library) noexcept {
  Address* record = defer(abi::Deferred::at_exit, 3);
  record[0] = reinterpret_cast<Address>(destroy);
  record[1] = reinterpret_cast<Address>(object);
  record[2] = reinterpret_cast<Address>(library);
  return 0;
}
}

}  // namespace ferry::device
