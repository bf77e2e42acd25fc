#include "runtime/gpu/workspace.hpp"

#include <sys/mman.h>

#include "runtime/launch.hpp"

namespace ferry::runtime {

Workspace::Workspace(Backend& backend, std::recursive_mutex& turn) : turn(turn), memory(backend) {
  stops.zeroed(abi::stop_slots * sizeof(abi::Stop));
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
