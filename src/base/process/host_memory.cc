#include "base/process/host_memory.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>

#include "ferry/error.hpp"

namespace ferry::runtime {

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

}  // namespace ferry::runtime
