#include "runtime/large_stack.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <utility>

#include "ferry/error.hpp"

namespace ferry::runtime {
namespace {

constexpr std::size_t guard_size = 64 << 10;

abi::Interval find_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* lowest = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return {reinterpret_cast<abi::Address>(lowest), reinterpret_cast<abi::Address>(lowest) + size};
}

bool has_stack(std::size_t bytes) {
  const abi::Interval stack = own_stack();
  const auto here = reinterpret_cast<abi::Address>(__builtin_frame_address(0));
  return here >= stack.begin + bytes && here < stack.end;
}

struct Call {
  const std::function<void()>& work;
  std::exception_ptr failure;
};

thread_local Call* starting = nullptr;

void run_call() {
  Call& call = *std::exchange(starting, nullptr);
  try {
    call.work();
  } catch (...) {
    call.failure = std::current_exception();
  }
}

}  // namespace

abi::Interval own_stack() {
  thread_local const abi::Interval stack = find_stack();
  return stack;
}

void with_stack(std::size_t bytes, const std::function<void()>& work) {
  if (has_stack(bytes)) return work();
  const std::size_t size = bytes + guard_size;
  void* stack = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) throw Error(Cause::environment, "there is no memory for a stack");
  mprotect(stack, guard_size, PROT_NONE);
  ucontext_t caller;
  ucontext_t callee;
  getcontext(&callee);
  callee.uc_stack = {.ss_sp = stack, .ss_flags = 0, .ss_size = size};
  callee.uc_link = &caller;
  makecontext(&callee, run_call, 0);

  Call call{work, nullptr};
  starting = &call;
  swapcontext(&caller, &callee);
  munmap(stack, size);
  if (call.failure) std::rethrow_exception(call.failure);
}

}  // namespace ferry::runtime
