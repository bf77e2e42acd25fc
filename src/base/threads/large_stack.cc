#include "base/threads/large_stack.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <csignal>
#include <memory>
#include <utility>
#include <vector>

#include "ferry/error.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): AddressSanitizer's, if it is
// there
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** bottom, std::size_t* size);
[[gnu::weak]] void __asan_handle_no_return();
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

// Unlike swapcontext, this makes no system call, and exceptions and debuggers pass through it.
extern "C" [[gnu::visibility("hidden")]] void call_on_stack(const void* argument, void (*call)(const void*),
                                                            ferry::abi::Address top);
asm(R"(
  .pushsection .text
  .type call_on_stack, @function
call_on_stack:
  .cfi_startproc
  pushq %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  movq %rsp, %rbp
  .cfi_def_cfa_register %rbp
  movq %rdx, %rsp
  callq *%rsi
  leave
  .cfi_def_cfa %rsp, 8
  retq
  .cfi_endproc
  .size call_on_stack, . - call_on_stack
  .popsection
)");

namespace ferry::runtime {
namespace {

using abi::Address;
using abi::Interval;

constexpr std::size_t guard_bytes = 1 << 20;    // as below a main thread's stack
constexpr std::size_t slack_bytes = 256 << 10;  // so that nested work which asks for as much stays put
constexpr std::size_t always_needed = 16 << 20;
constexpr std::size_t signal_stack_bytes = 64 << 10;

class Stack {
 public:
  /// Where the system will not promise so much memory, a large one is smaller than was asked.
  explicit Stack(std::size_t bytes) : promised_(bytes) {
    for (;; bytes /= 2) {
      size_ = (guard_bytes + bytes + slack_bytes) & -abi::page_size;
      start_ = mmap(nullptr, size_, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
      if (start_ != MAP_FAILED) break;
      if (bytes <= always_needed) throw Error(Cause::environment, "there is no memory for a stack");
    }
    mprotect(start_, guard_bytes, PROT_NONE);
  }
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;
  ~Stack() { munmap(start_, size_); }

  std::size_t promised() const { return promised_; }
  Interval interval() const {
    return {reinterpret_cast<Address>(start_) + guard_bytes, reinterpret_cast<Address>(start_) + size_};
  }

 private:
  std::size_t promised_;
  std::size_t size_ = 0;
  void* start_ = nullptr;
};

struct ThreadStacks {
  std::vector<std::unique_ptr<Stack>> idle;
  std::unique_ptr<Stack> for_signals;

  ~ThreadStacks() {
    const stack_t none{.ss_flags = SS_DISABLE};
    if (for_signals) sigaltstack(&none, nullptr);
  }
};

/// A thread_local with a destructor would take the dynamic linker's lock, which a waiting caller may hold.
ThreadStacks& thread_stacks() {
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;  // unlike a static's guard, it survives a fork
  static constinit pthread_key_t key{};
  pthread_once(&once, [] {
    pthread_key_create(&key, [](void* stacks) { delete static_cast<ThreadStacks*>(stacks); });
  });
  auto* stacks = static_cast<ThreadStacks*>(pthread_getspecific(key));
  if (stacks == nullptr) pthread_setspecific(key, stacks = new ThreadStacks);
  return *stacks;
}

Interval find_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* lowest = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return {reinterpret_cast<Address>(lowest), reinterpret_cast<Address>(lowest) + size};
}

/// Where the thread is, while it runs on a Stack.
struct Visit {
  Interval stack;
  Interval frames_left_behind;
};
thread_local Visit visit{};

bool has_stack(std::size_t bytes) {
  const Interval stack = visit.stack.end != 0 ? visit.stack : own_stack();
  const auto here = reinterpret_cast<Address>(__builtin_frame_address(0));
  return here >= stack.begin + bytes && here < stack.end;
}

/// Returns the stack that the sanitizer knew until now.
Interval tell_sanitizer(Interval stack) {
  if (__sanitizer_start_switch_fiber == nullptr) return {};
  void* fake_stack = nullptr;
  const void* bottom = nullptr;
  std::size_t size = 0;
  __sanitizer_start_switch_fiber(&fake_stack, reinterpret_cast<void*>(stack.begin), stack.end - stack.begin);
  __sanitizer_finish_switch_fiber(fake_stack, &bottom, &size);
  return {reinterpret_cast<Address>(bottom), reinterpret_cast<Address>(bottom) + size};
}

void run_on(const Stack& stack, const std::function<void()>& work) {
  struct Return {
    Visit outer;
    Interval sanitizers_stack;
    bool is_unwinding = true;

    ~Return() {
      visit = outer;
      tell_sanitizer(sanitizers_stack);
      if (is_unwinding && __asan_handle_no_return != nullptr) __asan_handle_no_return();
    }
  } back{std::exchange(visit, {stack.interval(), callers_frames()}), tell_sanitizer(stack.interval())};
  call_on_stack(
      &work, [](const void* erased) { (*static_cast<const std::function<void()>*>(erased))(); },
      stack.interval().end);
  back.is_unwinding = false;
}

}  // namespace

Interval own_stack() {
  thread_local const Interval stack = find_stack();
  return stack;
}

Interval callers_frames() {
  const Interval stack = own_stack();
  const auto here = reinterpret_cast<Address>(__builtin_frame_address(0));
  if (visit.stack.begin <= here && here < visit.stack.end) return visit.frames_left_behind;
  return stack.begin <= here && here < stack.end ? Interval{here, stack.end} : Interval{};
}

void with_stack(std::size_t bytes, const std::function<void()>& work) {
  if (has_stack(bytes)) return work();
  // Nested calls give their stacks back innermost first, so each finds its own again.
  std::vector<std::unique_ptr<Stack>>& idle = thread_stacks().idle;
  std::unique_ptr<Stack> stack;
  if (!idle.empty()) {
    stack = std::move(idle.back());
    idle.pop_back();
  }
  if (!stack || stack->promised() < bytes) stack = std::make_unique<Stack>(bytes);
  run_on(*stack, work);
  idle.push_back(std::move(stack));
}

void with_passing_stack(std::size_t bytes, const std::function<void()>& work) {
  if (has_stack(bytes)) return work();
  run_on(Stack(bytes), work);
}

void give_thread_a_signal_stack() {
  stack_t present{};
  if (sigaltstack(nullptr, &present) != 0 || (present.ss_flags & SS_DISABLE) == 0) return;
  const auto [begin, end] =
      (thread_stacks().for_signals = std::make_unique<Stack>(signal_stack_bytes))->interval();
  const stack_t given{.ss_sp = reinterpret_cast<void*>(begin), .ss_size = end - begin};
  sigaltstack(&given, nullptr);
}

}  // namespace ferry::runtime
