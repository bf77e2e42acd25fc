#include "runtime/host_memory.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "ferry/error.hpp"
#include "runtime/arrays.hpp"
#include "runtime/large_stack.hpp"

namespace ferry::runtime {
namespace {

/// The frames of this function's callers, where closures mostly are, are certain to be readable.
bool is_in_a_caller(Address address, std::size_t size) {
  const Interval frames = callers_frames();
  return frames.begin <= address && address < frames.end && size <= frames.end - address;
}

}  // namespace

std::size_t read_host(Address address, void* to, std::size_t size) {
  std::size_t done = 0;
  while (done < size) {
    const iovec local{static_cast<char*>(to) + done, size - done};
    const iovec remote{reinterpret_cast<void*>(address + done), size - done};
    // The process's own number stops working once its main thread has ended.
    const ssize_t count = process_vm_readv(gettid(), &local, 1, &remote, 1, 0);
    if (count < 0 && (errno == ENOSYS || errno == EPERM)) {
      throw Error(Cause::environment,
                  "ferry needs the system call process_vm_readv, which this sandbox forbids");
    }
    if (count <= 0) break;
    done += count;
  }
  return done;
}

bool PageReader::read(Address address, void* to, std::size_t size) {
  if (is_in_a_caller(address, size)) {
    std::memcpy(to, reinterpret_cast<const void*>(address), size);
    return true;
  }
  if (is_in_array(address)) return false;
  const std::size_t offset = address % abi::page_size;
  if (offset + size > abi::page_size) return read_host(address, to, size) == size;
  const auto [page, is_new] = pages_.try_emplace(address - offset);
  if (is_new) {
    page->second = std::make_unique_for_overwrite<Page>();
    if (read_host(page->first, page->second->data(), abi::page_size) != abi::page_size) page->second.reset();
  }
  if (page->second) std::memcpy(to, page->second->data() + offset, size);
  return page->second != nullptr;
}

}  // namespace ferry::runtime
