// mmap and its kin. A plain anonymous mapping is a block until the program changes it.
#include "runtime/interpose/mapping.hpp"

#include <sys/mman.h>

#include <cstdarg>
#include <cstdlib>

#include "base/threads/entry.hpp"
#include "runtime/memory/host_access.hpp"
#include "runtime/memory/plain_memory.hpp"
#include "runtime/memory/tracking.hpp"
#include "runtime/memory/wrapped.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" void* __libc_malloc(std::size_t size);

namespace ferry::runtime {
namespace {

FERRY_WRAPPED(mmap);
FERRY_WRAPPED(munmap);
FERRY_WRAPPED(mremap);
FERRY_WRAPPED(mprotect);
FERRY_WRAPPED(pkey_mprotect);
FERRY_WRAPPED(madvise);
FERRY_WRAPPED(mlock);
FERRY_WRAPPED(mlock2);
FERRY_WRAPPED(mlockall);
FERRY_WRAPPED(malloc);

/// A larger one is a reservation, and would only fill the table.
constexpr std::uint64_t largest_mapped_block = std::uint64_t{256} << 30;

bool becomes_block(std::size_t size, int access, int flags) {
  // Another allocator's arenas would hold ferry's own objects.
  return size >= Block::least_span && size <= largest_mapped_block && access == (PROT_READ | PROT_WRITE) &&
         (flags & ~(MAP_NORESERVE | MAP_POPULATE)) == (MAP_PRIVATE | MAP_ANONYMOUS) && tracks_this_thread() &&
         next_malloc.get() == __libc_malloc;
}

bool is_only_a_hint(int advice) {
  return advice == MADV_NORMAL || advice == MADV_RANDOM || advice == MADV_SEQUENTIAL ||
         advice == MADV_WILLNEED || advice == MADV_HUGEPAGE || advice == MADV_NOHUGEPAGE ||
         advice == MADV_DONTDUMP || advice == MADV_DODUMP;
}

void before_changing(const void* start, std::size_t size) {
  before_remapping(bytes_at(address_of(start), size), false);
}

}  // namespace

void before_remapping(Interval bytes, bool are_unmapped) {
  const Interval pages = pages_around(bytes);
  if (!is_inside_runtime()) note_mappings_changed();
  for_each_block_in(pages, [&](Block& block) {
    if (block.kind != Block::mapped) return bar_block(block, "the program has changed its mapping");
    end_block(block, !are_unmapped || !contains(pages, block.pages));
  });
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

void* mmap(void* wanted, std::size_t size, int access, int flags, int file, off_t offset) noexcept {
  if ((flags & MAP_FIXED) != 0) before_changing(wanted, size);
  void* start = next_mmap(wanted, size, access, flags, file, offset);
  if (!is_inside_runtime()) note_mappings_changed();
  if (start != MAP_FAILED && becomes_block(size, access, flags)) {
    const Interval pages = pages_around(bytes_at(address_of(start), size));
    add_block(Block::mapped, pages, pages);
  }
  return start;
}
[[gnu::alias("mmap")]] void* mmap64(void*, std::size_t, int, int, int, off64_t) noexcept;

int munmap(void* start, std::size_t size) noexcept {
  before_remapping(bytes_at(address_of(start), size), address_of(start) % abi::page_size == 0);
  return next_munmap(start, size);
}

void* mremap(void* start, std::size_t size, std::size_t new_size, int flags, ...) noexcept {
  void* target = nullptr;
  if ((flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)) != 0) {
    va_list rest;
    va_start(rest, flags);
    target = va_arg(rest, void*);
    va_end(rest);
  }
  if ((flags & MREMAP_FIXED) != 0) before_changing(target, new_size);
  before_changing(start, size);
  return next_mremap(start, size, new_size, flags, target);
}

int mprotect(void* start, std::size_t size, int access) noexcept {
  before_changing(start, size);
  const int status = next_mprotect(start, size, access);
  if (!is_inside_runtime()) note_mappings_changed();  // a launch may have looked meanwhile
  return status;
}

int pkey_mprotect(void* start, std::size_t size, int access, int key) noexcept {
  return before_changing(start, size), next_pkey_mprotect(start, size, access, key);
}

int madvise(void* start, std::size_t size, int advice) noexcept {
  if (!is_only_a_hint(advice)) before_changing(start, size);
  return next_madvise(start, size, advice);
}

int mlock(const void* start, std::size_t size) noexcept {
  return before_changing(start, size), next_mlock(start, size);
}

int mlock2(const void* start, std::size_t size, unsigned flags) noexcept {
  return before_changing(start, size), next_mlock2(start, size, flags);
}

int mlockall(int flags) noexcept {
  stop_keeping_blocks("the program has locked its memory");
  return next_mlockall(flags);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace ferry::runtime
