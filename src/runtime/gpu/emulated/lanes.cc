#include "runtime/gpu/emulated/lanes.hpp"

#include <sched.h>
#include <sys/mman.h>

#include <cstring>

#include "base/needs_cpu.hpp"
#include "runtime/memory/protection.hpp"

// swapcontext makes a system call, and a tile switches thousands of times.
extern "C" [[gnu::visibility("hidden")]] void switch_lane(void** save, void* resume);
asm(R"(
  .pushsection .text
  .type switch_lane, @function
switch_lane:
  pushq %rbp; pushq %rbx; pushq %r12; pushq %r13; pushq %r14; pushq %r15
  movq %rsp, (%rdi)
  movq %rsi, %rsp
  popq %r15; popq %r14; popq %r13; popq %r12; popq %rbx; popq %rbp
  retq
  .size switch_lane, . - switch_lane
  .popsection
)");

namespace ferry::runtime::emulated {
namespace {

constexpr std::size_t saved_registers = 6;
constexpr std::size_t stack_bytes = (1 << 20) + 320;  // the tops of the stacks share no set of the cache
constexpr std::size_t usable_bytes =
    (detail::tile_lanes * stack_bytes + detail::most_tile_bytes + abi::page_size) & -abi::page_size;

thread_local Lanes* current = nullptr;

}  // namespace

Lanes::Lanes() : memory_(static_cast<char*>(map_zeros(usable_bytes + abi::page_size))) {
  if (memory_ == nullptr) throw NeedsCpu(Cause::environment, "there is no memory for the stacks of a tile");
  madvise(memory_, usable_bytes, MADV_NOHUGEPAGE);
  protect(bytes_at(address_of(memory_ + usable_bytes), abi::page_size), HostRights::none);
}

Lanes::~Lanes() { unmap_pages(bytes_at(address_of(memory_), usable_bytes + abi::page_size)); }

// A sanitizer does not know of these stacks.
[[clang::disable_sanitizer_instrumentation]] void Lanes::give_way() {
  switch_lane(&current->running_->stack_pointer, current->own_stack_pointer_);
}

[[clang::disable_sanitizer_instrumentation]] void Lanes::end() {
  current->has_ended_ = true;
  give_way();
}

[[clang::disable_sanitizer_instrumentation]] void Lanes::start() {
  current->kernel_(&current->running_->self, current->parameters_);
  end();
}

void Lanes::run_tile(KernelEntry kernel, const std::uint64_t* parameters, std::uint64_t tile,
                     std::size_t shared_bytes) {
  current = this;
  kernel_ = kernel;
  parameters_ = parameters;
  char* shared = memory_ + ((usable_bytes - shared_bytes) & -16UL);
  std::memset(shared, poison, shared_bytes);
  for (std::size_t k = 0; k < lanes_.size(); ++k) {
    const Interval stack = bytes_at(address_of(memory_ + k * stack_bytes), stack_bytes);
    // As if `start` had been called from nowhere.
    auto* top = static_cast<void**>(pointer_to(stack.end));
    top[-1] = nullptr;
    top[-2] = reinterpret_cast<void*>(start);
    lanes_.at(k) = {{tile * lanes_.size() + k, stack, end, give_way, [] { sched_yield(); }, shared},
                    static_cast<void*>(top - 2 - saved_registers)};
  }
  has_ended_ = false;
  // The order changes, so that a missing barrier shows.
  for (std::size_t phase = tile; !has_ended_; ++phase) {
    for (std::size_t k = 0; k < lanes_.size(); ++k) {
      running_ = &lanes_.at(phase % 2 == 0 ? k : lanes_.size() - 1 - k);
      switch_lane(&own_stack_pointer_, running_->stack_pointer);
    }
  }
}

}  // namespace ferry::runtime::emulated
