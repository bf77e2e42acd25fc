#include "base/process/memory_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "ferry/error.hpp"

namespace ferry::runtime {
namespace {

int create_file() {
  const int first = memfd_create("ferry", MFD_CLOEXEC);
  if (first < 0 || first >= MemoryFile::lowest_descriptor) return first;
  const int moved = fcntl(first, F_DUPFD_CLOEXEC, MemoryFile::lowest_descriptor);
  close(first);
  return moved;
}

}  // namespace

MemoryFile::MemoryFile(std::string_view bytes) : descriptor_(create_file()) {
  if (descriptor_ >= 0 && write_whole(descriptor_, bytes) && lseek(descriptor_, 0, SEEK_SET) == 0) return;
  const int problem = errno;
  if (descriptor_ >= 0) close(descriptor_);
  throw Error(Cause::environment, fmt::format("cannot hold a file in memory: {}", std::strerror(problem)));
}

MemoryFile::~MemoryFile() { close(descriptor_); }

std::string MemoryFile::contents() const {
  std::string bytes;
  char block[4096];
  for (ssize_t count = 0; (count = pread(descriptor_, block, sizeof block, std::ssize(bytes))) > 0;)
    bytes.append(block, count);
  return bytes;
}

bool write_whole(int new_file, std::string_view bytes) {
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes.size() > limit.rlim_cur) {
    errno = EFBIG;
    return false;
  }
  while (!bytes.empty()) {
    const ssize_t count = write(new_file, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(count);
  }
  return true;
}

}  // namespace ferry::runtime
