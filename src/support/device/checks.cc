// The compiler passes the pointer of each access through one of these, which checks it and gives the device's
// address. The singular forms are for accesses that their alignment keeps within one page.
#include "format/fields.hpp"
#include "format/probe.hpp"
#include "support/device/device.hpp"

namespace ferry::device {
namespace {

using abi::PageState;

[[gnu::always_inline]] abi::Page& page_of(Address address) {
  const std::uint64_t entry = address >> (abi::page_bits + abi::leaf_bits);
  const std::uint64_t leaf =
      at<std::uint32_t>(launch().directory)[entry < abi::directory_size ? entry : abi::directory_size - 1];
  return at<abi::Page>(
      launch().leaves)[leaf * abi::leaf_pages + (address >> abi::page_bits) % abi::leaf_pages];
}

void check_not_frozen(Address address, std::uint64_t size) {
  const auto* frozen = at<abi::Interval>(launch().frozen);
  std::uint64_t low = 0;
  for (std::uint64_t high = launch().frozen_count; low < high;) {
    const std::uint64_t middle = (low + high) / 2;
    if (frozen[middle].end <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (low < launch().frozen_count && frozen[low].begin < address + size) {
    stop(StopReason::frozen_written, 0, address, size);
  }
}

Address next_page(Address address) { return (address | (abi::page_size - 1)) + 1; }

[[gnu::noinline]] void check_loads(Address address, std::uint64_t size, std::uint32_t site) {
  for (std::uint64_t done = 0; done < size; done = next_page(address + done) - address) {
    if (page_of(address + done).state == PageState::absent) {
      stop(StopReason::absent_page, site, address + done, size - done);
    }
  }
}

[[gnu::noinline]] void check_stores(Address address, std::uint64_t size, std::uint32_t site) {
  for (std::uint64_t done = 0; done < size; done = next_page(address + done) - address) {
    PageState& state = page_of(address + done).state;
    switch (state) {
      case PageState::absent: stop(StopReason::absent_page, site, address + done, size - done);
      case PageState::read_only: stop(StopReason::read_only_page, site, address + done);
      case PageState::watched: state = PageState::watched_dirty; [[fallthrough]];
      case PageState::watched_dirty: check_not_frozen(address, size); break;
      case PageState::clean: state = PageState::dirty; break;
      case PageState::dirty: break;
    }
  }
}

Address bits(const char* pointer) { return reinterpret_cast<Address>(pointer); }

[[gnu::always_inline]] void check_store(Address address, std::uint64_t size, std::uint32_t site) {
  if (PageState& state = page_of(address).state; state != PageState::dirty) [[unlikely]] {
    if (state == PageState::clean) {
      state = PageState::dirty;
    } else {
      check_stores(address, size, site);
    }
  }
}

/// The fields of an object share this test. A window is empty, or has whole pages.
bool are_fields_readable(Address object, std::uint32_t window) {
  const std::uint64_t size = ferry_windows[window].readable;
  return object - ferry_windows[window].begin < (size != 0 ? size - abi::field_reach : 0);
}

std::uint64_t bytes_from(const char* pointer, std::uint32_t window, std::uint64_t abi::Window::* size) {
  const std::uint64_t offset = bits(pointer) - ferry_windows[window].begin;
  return offset < ferry_windows[window].*size ? ferry_windows[window].*size - offset : 0;
}

bool is_writable(const char* pointer, std::uint32_t window) {
  return bits(pointer) - ferry_windows[window].begin < ferry_windows[window].writable;
}

}  // namespace

extern "C" {

char* ferry_device_reach(char* pointer) { return mirrored<char>(bits(pointer)); }

/// What to add to an address near this one. Unlike the mask, it can join a loop's own arithmetic.
Address ferry_device_distance(Address address) { return bits(mirrored<char>(address)) - address; }

[[gnu::always_inline]] bool ferry_device_are_fields_readable(char* object, std::uint64_t alignment,
                                                             std::uint32_t window) {
  return are_fields_readable(bits(object), window) && (bits(object) & (alignment - 1)) == 0;
}

/// A page never arrives during a round, so the compiler marks the loads in these two as invariant.
void ferry_device_reach_field(char* pointer, std::uint64_t alignment, std::uint32_t site) {
  const bool is_misaligned = (bits(pointer) & (alignment - 1)) != 0;
  if (is_misaligned || page_of(bits(pointer)).state == PageState::absent) [[unlikely]] {
    stop(is_misaligned ? StopReason::misaligned : StopReason::absent_page, site,
         is_misaligned ? 0 : bits(pointer), 1);
  }
}

char* ferry_device_reach_load(char* pointer, bool may_be_local, std::uint64_t field_offset,
                              std::uint32_t site, std::uint32_t window) {
  if (may_be_local && ferry_device_is_local(pointer)) return pointer;
  if (!are_fields_readable(bits(pointer) - field_offset, window) &&
      page_of(bits(pointer)).state == PageState::absent) [[unlikely]] {
    stop(StopReason::absent_page, site, bits(pointer), 1);
  }
  return ferry_device_reach(pointer);
}

char* ferry_device_reach_store(char* pointer, bool may_be_local, std::uint64_t size, std::uint32_t site,
                               std::uint32_t window) {
  if (may_be_local && ferry_device_is_local(pointer)) return pointer;
  if (!is_writable(pointer, window)) check_store(bits(pointer), size, site);
  return ferry_device_reach(pointer);
}

char* ferry_device_reach_atomic(char* pointer, bool /*may_be_local*/, std::uint64_t size, std::uint32_t site,
                                std::uint32_t window) {
  if (!is_writable(pointer, window)) {
    check_store(bits(pointer), size, site);
    if (bool& atomic = page_of(bits(pointer)).atomic; !atomic) atomic = true;
  }
  return ferry_device_reach(pointer);
}

char* ferry_device_reach_loads(char* pointer, bool may_be_local, std::uint64_t size, std::uint32_t site,
                               std::uint32_t window) {
  if (may_be_local && ferry_device_is_local(pointer)) return pointer;
  if (size > bytes_from(pointer, window, &abi::Window::readable)) check_loads(bits(pointer), size, site);
  return ferry_device_reach(pointer);
}

char* ferry_device_reach_stores(char* pointer, bool may_be_local, std::uint64_t size, std::uint32_t site,
                                std::uint32_t window) {
  if (may_be_local && ferry_device_is_local(pointer)) return pointer;
  if (size > bytes_from(pointer, window, &abi::Window::writable)) check_stores(bits(pointer), size, site);
  return ferry_device_reach(pointer);
}

std::uint64_t ferry_device_probe(const char* pointer, std::uint64_t size) {
  const Address address = bits(pointer);
  for (std::uint64_t done = 0; done < size; done = next_page(address + done) - address) {
    const abi::Page page = page_of(address + done);
    if (page.state != PageState::absent) continue;
    if (done != 0 && page.atomic == abi::unreadable_page.atomic) return done;
    stop(StopReason::absent_page, done != 0 ? abi::probing_site : 0, address + done, size - done);
  }
  return size;
}

void ferry_device_check_alignment(char* pointer, std::uint64_t alignment, std::uint32_t site) {
  if ((bits(pointer) & (alignment - 1)) != 0) [[unlikely]] {
    stop(StopReason::misaligned, site);
  }
}
}

}  // namespace ferry::device
