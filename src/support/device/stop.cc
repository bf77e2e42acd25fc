#include "support/device/device.hpp"

namespace ferry::device {

[[gnu::noinline, gnu::cold]] void stop(StopReason reason, std::uint32_t site, Address address,
                                       std::uint64_t size) {
  const bool by_site = reason >= StopReason::bad_division;
  const std::uint64_t key = by_site ? site : reason == StopReason::absent_page ? address >> 16 : address;
  abi::Stop& slot =
      at<abi::Stop>(launch().stops)[(key + 997 * static_cast<unsigned>(reason)) % abi::stop_slots];
  const std::uint64_t claim = key << 8 | (static_cast<unsigned>(reason) + 1);
  const std::uint64_t inverted_item = ~ferry_device_item();

  std::uint64_t owner = __atomic_load_n(&slot.claimed, __ATOMIC_RELAXED);
  if (owner == 0 &&
      __atomic_compare_exchange_n(&slot.claimed, &owner, claim, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    slot.address = address;
    slot.size = size;
    slot.site = site;
    slot.reason = reason;
    __atomic_fetch_max(&slot.inverted_item, inverted_item, __ATOMIC_RELAXED);
    __atomic_store_n(&outcome().stopped, 1, __ATOMIC_RELAXED);
  } else if (by_site && owner == claim) {
    __atomic_fetch_max(&slot.inverted_item, inverted_item, __ATOMIC_RELAXED);
  }
  ferry_device_exit();
}

extern "C" {

[[noreturn]] void ferry_device_stop(StopReason reason, std::uint32_t site, Address address) {
  stop(reason, site, address);
}

void ferry_device_poll() {
  if (__atomic_load_n(&outcome().stopped, __ATOMIC_RELAXED) != 0) ferry_device_exit();
}

[[gnu::always_inline, clang::convergent]] void ferry_device_barrier_or_exit() {
  if (ferry_device_count_at_barrier() != abi::block_threads) ferry_device_exit();
}

void ferry_device_pause_or_exit() {
  ferry_device_poll();
  ferry_device_pause();
}

void ferry_device_check_stack(Address stack, std::uint32_t site) {
  if (static_cast<std::int64_t>(stack - ferry_device_thread()->stack_floor) < 0) {
    stop(StopReason::stack_full, site);
  }
}

void* ferry_device_defer(abi::Deferred kind, std::size_t bytes) noexcept {
  const std::uint64_t size = sizeof(abi::DeferredHeader) + ((bytes + 7) & ~std::uint64_t{7});
  const Address record = launch().log.begin + fetch_add(outcome().log_used, size);
  if (record + size > launch().log.end) stop(StopReason::log_full);
  *mirrored<abi::DeferredHeader>(record) = {kind, static_cast<std::uint32_t>(bytes)};
  return reinterpret_cast<void*>(record + sizeof(abi::DeferredHeader));
}
}

}  // namespace ferry::device
