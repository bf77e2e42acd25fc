#include "runtime/memory/protection.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include <cstring>

#include "ferry/error.hpp"
#include "runtime/memory/wrapped.hpp"

namespace ferry::runtime {
namespace {

FERRY_WRAPPED(mmap);
FERRY_WRAPPED(munmap);
FERRY_WRAPPED(mremap);
FERRY_WRAPPED(mprotect);
FERRY_WRAPPED(madvise);

constexpr std::uint64_t huge_page = 2 << 20;

void check(bool has_worked) {
  if (has_worked) return;
  throw Error(Cause::environment,
              fmt::format("cannot change the process's mappings: {}; raise vm.max_map_count, or set "
                          "FERRY_RESIDENT=off",
                          std::strerror(errno)));
}

bool move_pages(Interval from, Address to, int flags) {
  return next_mremap(pointer_to(from.begin), size_of(from), size_of(from),
                     MREMAP_MAYMOVE | MREMAP_FIXED | flags, pointer_to(to)) != MAP_FAILED;
}

}  // namespace

std::uint64_t total_memory() {
  struct sysinfo machine{};
  sysinfo(&machine);
  return (machine.totalram + machine.totalswap) * machine.mem_unit;
}

void* map_zeros(std::uint64_t size) {
  void* start =
      next_mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return start != MAP_FAILED ? start : nullptr;
}

void unmap_pages(Interval pages) {
  if (!is_empty(pages)) next_munmap(pointer_to(pages.begin), size_of(pages));
}

void drop_pages(Interval pages) { next_madvise(pointer_to(pages.begin), size_of(pages), MADV_DONTNEED); }

void prefer_huge_pages(Interval pages) {
  if (size_of(pages) >= 2 * huge_page) next_madvise(pointer_to(pages.begin), size_of(pages), MADV_HUGEPAGE);
}

void move_contents(Interval from, Address to) {
  constexpr std::uint64_t step = 32 << 20;
  for (Address at = from.begin; at < from.end; at += step) {
    const Interval part = intersection(from, bytes_at(at, step));
    std::memcpy(pointer_to(to + (at - from.begin)), pointer_to(at), size_of(part));
    if (size_of(part) == step) drop_pages(part);
  }
}

void protect(Interval pages, HostRights rights) {
  const int access = rights == HostRights::none   ? PROT_NONE
                     : rights == HostRights::read ? PROT_READ
                                                  : PROT_READ | PROT_WRITE;
  check(next_mprotect(pointer_to(pages.begin), size_of(pages), access) == 0);
}

void renew_pages(Interval pages) {
  check(next_mmap(pointer_to(pages.begin), size_of(pages), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                  -1, 0) != MAP_FAILED);
  prefer_huge_pages(pages);
}

// The pages are moved aside, filled and moved back. Fresh ones would each fault, and would stay a mapping of
// their own; they serve where the system cannot leave the old place inaccessible meanwhile (Linux
// before 5.7).
void install(Interval pages, HostRights rights, const std::function<void(void* place)>& fill) {
  const std::uint64_t slack = size_of(pages) >= huge_page ? huge_page : 0;  // huge pages keep their alignment
  const Address room = address_of(map_zeros(size_of(pages) + slack));
  check(room != 0);
  const Interval aside = bytes_at(slack == 0 ? room : room + (pages.begin - room) % slack, size_of(pages));
  unmap_pages({room, aside.begin});
  unmap_pages({aside.end, room + size_of(pages) + slack});
  try {
    if (move_pages(pages, aside.begin, MREMAP_DONTUNMAP)) {
      protect(aside, HostRights::write);
    } else {
      // A failed move may have unmapped its target.
      check(next_mmap(pointer_to(aside.begin), size_of(aside), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
      prefer_huge_pages(aside);
    }
    fill(pointer_to(aside.begin));
    if (rights != HostRights::write) protect(aside, rights);
    check(move_pages(aside, pages.begin, 0));
  } catch (...) {
    unmap_pages(aside);
    throw;
  }
}

}  // namespace ferry::runtime
