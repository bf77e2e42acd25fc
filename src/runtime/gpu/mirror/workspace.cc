#include "runtime/gpu/mirror/workspace.hpp"

#include <sys/mman.h>

#include "base/needs_cpu.hpp"

namespace ferry::runtime {

Scratch::Scratch(DeviceMemory& memory) : memory(memory) { stops.zeroed(abi::stop_slots * sizeof(abi::Stop)); }

void Workspace::begin_launch() {
  if (!scratch_ || scratch_->generation != memory.backend().generation()) scratch_.emplace(memory);
}

void Workspace::end_launch() {
  constexpr std::uint64_t largest_buffer_kept = std::uint64_t{4} << 30;
  memory.end_launch();
  for (Buffer* buffer : {&scratch_->columns, &scratch_->temporaries, &scratch_->saved}) {
    if (buffer->size() > std::max(largest_buffer_kept, memory.capacity() / 8)) buffer->release();
  }
}

Address Workspace::reserved() {
  if (reserved_ != 0) return reserved_;
  // Aligned, so that no chunk of the mirror is shared with the host's own pages.
  constexpr std::uint64_t alignment = std::uint64_t{1} << 30;
  void* start = mmap(nullptr, largest_heap + largest_log + alignment, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) {
    throw NeedsCpu(Cause::environment, "there are no free addresses for the GPU's heap; is `ulimit -v` set?");
  }
  return reserved_ = (reinterpret_cast<Address>(start) + alignment - 1) & -alignment;
}

}  // namespace ferry::runtime
