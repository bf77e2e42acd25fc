#include "runtime/memory/page_reader.hpp"

#include <unistd.h>

#include <cstring>

#include "base/process/host_memory.hpp"
#include "base/threads/large_stack.hpp"
#include "runtime/memory/host_access.hpp"
#include "runtime/memory/plain_memory.hpp"

namespace ferry::runtime {

namespace {

/// The C library unmaps memory past the wrappers, but below the program's break it has not.
bool is_below_the_break(Interval bytes) {
  return bytes.end <= address_of(sbrk(0)) && first_block_in(bytes) == nullptr && is_known_plain(bytes);
}

bool is_small_object(Interval bytes) {
  const Block* block = block_at(bytes.begin);
  return block != nullptr && block->small_size != 0 && block->bar == nullptr && contains(block->pages, bytes);
}

}  // namespace

std::size_t read_current(Address address, void* to, std::size_t size) {
  if (const Block* block = block_at(address); block != nullptr && block->kind == Block::array) return 0;
  HostAccess access;
  access.add(bytes_at(address, size), false);
  return read_host(address, to, size);
}

bool PageReader::read(Address address, void* to, std::size_t size) {
  const Interval bytes{address, address + size};
  // The frames of this function's callers, where closures mostly are, are certain to be readable.
  if (address < address_limit && (contains(callers_frames(), bytes) || is_below_the_break(bytes))) {
    std::memcpy(to, pointer_to(address), size);
    return true;
  }
  if (is_small_object(bytes)) {
    HostAccess access;
    access.add(bytes, false);
    std::memcpy(to, pointer_to(address), size);
    return true;
  }
  const std::size_t offset = address % abi::page_size;
  if (offset + size > abi::page_size) return read_current(address, to, size) == size;
  const auto [page, is_new] = pages_.try_emplace(address - offset);
  if (is_new) {
    page->second = std::make_unique_for_overwrite<Page>();
    if (read_current(page->first, page->second->data(), abi::page_size) != abi::page_size)
      page->second.reset();
  }
  if (page->second) std::memcpy(to, page->second->data() + offset, size);
  return page->second != nullptr;
}

}  // namespace ferry::runtime
