// The device's allocator. Each thread keeps its own free lists, so only new blocks need an atomic operation.
//
// A block comes from the device heap, which the host never sees, unless blocks of its class have been found
// to outlive the launch. Then it comes from a pool of real host blocks. Any other freed block is the host's
// own, and is freed at commit.
#include <cerrno>
#include <new>

#include "support/device/device.hpp"

namespace ferry::device {
namespace {

/// Precedes each block of the device heap.
struct alignas(16) Header {
  std::uint32_t block_class;
  std::uint32_t next;  // in units of 16 bytes from the heap's start
};

Header& header_of(Address block) { return *mirrored<Header>(block - sizeof(Header)); }

bool in_heap(Address block) { return block >= launch().heap.begin && block < launch().heap.end; }

abi::FreeList& free_list(unsigned block_class) {
  return at<abi::FreeList>(
      launch().free_lists)[block_class * launch().threads + ferry_device_thread_number()];
}

abi::Pool pool_of(unsigned block_class) {
  return launch().pools == 0 ? abi::Pool{} : at<abi::Pool>(launch().pools)[block_class];
}

/// Pool blocks are numbered from 1, so that 0 ends a list.
abi::PoolBlock& pool_block(std::uint32_t number) {
  return at<abi::PoolBlock>(launch().pool_blocks)[number - 1];
}

struct Pooled {
  unsigned block_class = 0;
  std::uint32_t number = 0;
};

Pooled find_in_pools(Address block) {
  for (unsigned block_class = 0; launch().pools != 0 && block_class < abi::block_classes; ++block_class) {
    const abi::Pool pool = pool_of(block_class);
    for (std::uint32_t low = pool.first + 1, high = low + pool.count; low < high;) {
      const std::uint32_t middle = low + (high - low) / 2;
      if (pool_block(middle).address == block) return {block_class, middle};
      if (pool_block(middle).address < block) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
  }
  return {};
}

std::uint64_t count_new_block(unsigned block_class) {
  return fetch_add(outcome().new_blocks[block_class], std::uint64_t{1});
}

Address take_from_pool(unsigned block_class, abi::Pool pool) {
  abi::FreeList& list = free_list(block_class);
  std::uint32_t number = list.head;
  if (number != 0) {
    list.head = pool_block(number).next;
  } else {
    const std::uint64_t taken = count_new_block(block_class);
    if (taken >= pool.count) stop(StopReason::pool_empty, 0, block_class);
    number = pool.first + taken + 1;
  }
  pool_block(number).live = 1;
  return pool_block(number).address;
}

Address take_from_heap(unsigned block_class) {
  abi::FreeList& list = free_list(block_class);
  ++list.live;
  if (list.head != 0) {
    const Address block = launch().heap.begin + Address{list.head} * sizeof(Header);
    list.head = header_of(block).next;
    return block;
  }
  const std::uint64_t alignment = abi::block_alignment(block_class);
  const std::uint64_t space = abi::block_size(block_class) + alignment;
  const Address start = launch().heap.begin + fetch_add(outcome().heap_used, space);
  if (start + space > launch().heap.end) stop(StopReason::heap_full, 0, 0, space);
  count_new_block(block_class);
  const Address block = (start + alignment) & -alignment;
  header_of(block).block_class = block_class;
  return block;
}

/// Only the host's allocator knows the size of its own blocks. For those, `otherwise` stands in.
std::uint64_t size_of(Address block, std::uint64_t otherwise) {
  if (in_heap(block)) return abi::block_size(header_of(block).block_class);
  const Pooled pooled = find_in_pools(block);
  return pooled.number != 0 ? abi::block_size(pooled.block_class) : otherwise;
}

char* for_writing(void* pointer, std::uint64_t size) {
  return ferry_device_reach_stores(static_cast<char*>(pointer), true, size, 0);
}

void*& previous_frame(void* frame) { return *reinterpret_cast<void**>(for_writing(frame, sizeof frame)); }

}  // namespace

// A kernel has a heap if it uses either of these two.
extern "C" {
[[gnu::noinline]] void* ferry_device_allocate(std::uint64_t size, std::uint64_t alignment) {
  if (size > abi::largest_block || alignment > abi::page_size) stop(StopReason::heap_full, 0, 1, ~Address{0});
  const unsigned block_class = abi::class_of_block(size, alignment);
  const abi::Pool pool = pool_of(block_class);
  return reinterpret_cast<void*>(pool.count != 0 ? take_from_pool(block_class, pool)
                                                 : take_from_heap(block_class));
}

[[gnu::noinline]] void ferry_device_release(void* pointer) {
  const auto block = reinterpret_cast<Address>(pointer);
  if (block == 0) return;
  if (in_heap(block)) {
    abi::FreeList& list = free_list(header_of(block).block_class);
    --list.live;
    header_of(block).next = list.head;
    list.head = (block - launch().heap.begin) / sizeof(Header);
  } else if (const Pooled pooled = find_in_pools(block); pooled.number != 0) {
    abi::FreeList& list = free_list(pooled.block_class);
    pool_block(pooled.number).live = 0;
    pool_block(pooled.number).next = list.head;
    list.head = pooled.number;
  } else {
    *mirrored<Address>(reinterpret_cast<Address>(ferry_device_defer(abi::Deferred::free, 8))) = block;
  }
}
}

inline void* allocate(std::uint64_t size, std::uint64_t alignment = 16) {
  return ferry_device_allocate(size, alignment);
}
inline void release(void* block) { ferry_device_release(block); }

extern "C" {

void* malloc(std::size_t size) noexcept { return allocate(size); }
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept { return allocate(size, alignment); }
void* memalign(std::size_t alignment, std::size_t size) noexcept { return allocate(size, alignment); }
void free(void* block) noexcept { release(block); }

void* calloc(std::size_t count, std::size_t element_size) noexcept {
  std::size_t size = 0;
  if (__builtin_mul_overflow(count, element_size, &size)) return nullptr;
  void* block = allocate(size);
  ferry_device_fill(for_writing(block, size), 0, size);
  return block;
}

int posix_memalign(void** block, std::size_t alignment, std::size_t size) noexcept {
  if (alignment < sizeof(void*) || !std::has_single_bit(alignment)) return EINVAL;
  *reinterpret_cast<void**>(for_writing(block, sizeof *block)) = allocate(size, alignment);
  return 0;
}

void* realloc(void* old_block, std::size_t size) noexcept {
  if (old_block == nullptr) return allocate(size);
  void* block = size == 0 ? nullptr : allocate(size);
  const std::uint64_t old_size = size_of(reinterpret_cast<Address>(old_block), size);
  const std::uint64_t kept =
      ferry_device_probe(static_cast<char*>(old_block), old_size < size ? old_size : size);
  ferry_device_move(for_writing(block, kept), mirrored<char>(reinterpret_cast<Address>(old_block)), kept);
  release(old_block);
  return block;
}

/// A local too large for the hardware's stack. Its first word links it to the function's previous one.
void* ferry_device_push_frame(void* previous, std::uint64_t size, std::uint64_t alignment) {
  void* frame = allocate(size, alignment);
  previous_frame(frame) = previous;
  return frame;
}

void ferry_device_pop_frames(void* top, void* until) {
  while (top != until) {
    void* previous = previous_frame(top);
    release(top);
    top = previous;
  }
}

/// Runs once a thread has done all its items.
void ferry_device_count_live_blocks() {
  for (unsigned block_class = 0; block_class < abi::block_classes; ++block_class) {
    const std::int64_t live = free_list(block_class).live;
    if (live != 0) fetch_add(outcome().live_blocks[block_class], live);
  }
}
}

}  // namespace ferry::device

using ferry::device::allocate;
using ferry::device::release;
using std::align_val_t;
using std::nothrow_t;
using std::size_t;

void* operator new(size_t size) { return allocate(size); }
void* operator new[](size_t size) { return allocate(size); }
void* operator new(size_t size, const nothrow_t&) noexcept { return allocate(size); }
void* operator new[](size_t size, const nothrow_t&) noexcept { return allocate(size); }
void* operator new(size_t size, align_val_t alignment) { return allocate(size, size_t(alignment)); }
void* operator new[](size_t size, align_val_t alignment) { return allocate(size, size_t(alignment)); }
void operator delete(void* block) noexcept { release(block); }
void operator delete[](void* block) noexcept { release(block); }
void operator delete(void* block, size_t) noexcept { release(block); }
void operator delete[](void* block, size_t) noexcept { release(block); }
void operator delete(void* block, const nothrow_t&) noexcept { release(block); }
void operator delete[](void* block, const nothrow_t&) noexcept { release(block); }
void operator delete(void* block, align_val_t) noexcept { release(block); }
void operator delete[](void* block, align_val_t) noexcept { release(block); }
void operator delete(void* block, size_t, align_val_t) noexcept { release(block); }
void operator delete[](void* block, size_t, align_val_t) noexcept { release(block); }
