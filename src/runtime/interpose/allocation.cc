// malloc and its kin. Most small allocations go straight on to the program's allocator.
#include <gnu/libc-version.h>
#include <link.h>
#include <malloc.h>

#include <bit>
#include <cstdlib>
#include <cstring>
#include <span>

#include "runtime/interpose/heap.hpp"
#include "runtime/memory/host_access.hpp"
#include "runtime/memory/tracking.hpp"
#include "runtime/memory/wrapped.hpp"

namespace {

using namespace ferry::runtime;

FERRY_WRAPPED(malloc);
FERRY_WRAPPED(calloc);
FERRY_WRAPPED(realloc);
FERRY_WRAPPED(free);
FERRY_WRAPPED(memalign);
FERRY_WRAPPED(aligned_alloc);
FERRY_WRAPPED(posix_memalign);
FERRY_WRAPPED(valloc);
FERRY_WRAPPED(malloc_usable_size);
FERRY_WRAPPED(memset);

Interval find_c_library() {
  Interval code = bytes_at(reinterpret_cast<Address>(&gnu_get_libc_version), 1);
  const auto look = [](dl_phdr_info* object, std::size_t, void* erased) {
    Interval& found = *static_cast<Interval*>(erased);
    for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      const Interval bytes = bytes_at(object->dlpi_addr + segment.p_vaddr, segment.p_memsz);
      if (segment.p_type == PT_LOAD && contains(bytes, found)) return found = bytes, 1;
    }
    return 0;
  };
  dl_iterate_phdr(look, &code);
  return code;
}

const Interval c_library = find_c_library();

/// Null if the allocator itself should be asked. It is inlined, so that it sees who called the wrapper: the C
/// library gives its own buffers to the kernel past the wrappers, and a spare block may still be protected.
[[gnu::always_inline]] inline void* try_block(std::size_t size, std::size_t alignment = 1,
                                              bool is_zeroed = false) {
  if (size < least_heap_block) [[likely]]
    return nullptr;
  return tracks_this_thread() && std::has_single_bit(alignment) &&
                 !contains(c_library, address_of(__builtin_return_address(0)))
             ? allocate_block(size, alignment, is_zeroed)
             : nullptr;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-identifier-naming)
extern "C" {

void* malloc(std::size_t size) noexcept {
  void* block = try_block(size);
  return block != nullptr ? block : next_malloc(size);
}

void* calloc(std::size_t count, std::size_t size) noexcept {
  std::size_t total = 0;
  void* block = __builtin_mul_overflow(count, size, &total) ? nullptr : try_block(total, 1, true);
  // An old dlsym asks for memory while it looks for calloc, and does without.
  return block != nullptr || next_calloc.get() == nullptr ? block : next_calloc(count, size);
}

void* memalign(std::size_t alignment, std::size_t size) noexcept {
  void* block = try_block(size, alignment);
  return block != nullptr ? block : next_memalign(alignment, size);
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  void* block = try_block(size, alignment);
  return block != nullptr ? block : next_aligned_alloc(alignment, size);
}

int posix_memalign(void** result, std::size_t alignment, std::size_t size) noexcept {
  void* block = alignment >= sizeof(void*) ? try_block(size, alignment) : nullptr;
  return block != nullptr ? (*result = block, 0) : next_posix_memalign(result, alignment, size);
}

void* valloc(std::size_t size) noexcept {
  void* block = try_block(size);
  return block != nullptr ? block : next_valloc(size);
}

void free(void* pointer) noexcept {
  Block* block = heap_block_of(pointer);
  if (block == nullptr) [[likely]]
    return next_free(pointer);
  const int error_number = errno;
  free_block(*block);
  errno = error_number;
}

void* realloc(void* pointer, std::size_t size) noexcept {
  if (Block* block = heap_block_of(pointer))
    return size != 0 ? resize_block(*block, size) : (free(pointer), nullptr);
  // One that is large already has been left to the allocator, which can move it with no copy.
  const std::size_t had =
      size >= least_large_block && pointer != nullptr ? next_malloc_usable_size(pointer) : 0;
  void* block = size >= least_large_block && had < 2 * least_large_block ? try_block(size) : nullptr;
  if (block == nullptr) return next_realloc(pointer, size);
  if (had != 0) std::memcpy(block, pointer, std::min(had, size));
  next_free(pointer);
  return block;
}

std::size_t malloc_usable_size(void* pointer) noexcept {
  const Block* block = heap_block_of(pointer);
  return block != nullptr ? size_of(block->pages) : next_malloc_usable_size(pointer);
}

/// A std::vector is born by this, and a temporary one should not have to come to the host for it.
void* memset(void* start, int value, std::size_t size) noexcept {
  if (size < least_heap_block || !is_tracking.load(std::memory_order_relaxed)) [[likely]] {
    return next_memset(start, value, size);
  }
  fill_memory(bytes_at(address_of(start), size), value);
  return start;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-identifier-naming)
