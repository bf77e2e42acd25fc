#include "cli/spare_stacks.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <memory>
#include <new>

namespace ferry::cli {
namespace {

class SpareStack {
 public:
  SpareStack() {
    const stack_t stack{.ss_sp = memory_.get(), .ss_size = size};
    if (memory_) sigaltstack(&stack, nullptr);
  }
  SpareStack(const SpareStack&) = delete;
  SpareStack& operator=(const SpareStack&) = delete;
  ~SpareStack() {
    const stack_t none{.ss_flags = SS_DISABLE};
    sigaltstack(&none, nullptr);
  }

 private:
  static constexpr std::size_t size = std::size_t{1} << 16;
  std::unique_ptr<char[]> memory_{new (std::nothrow) char[size]};
};

struct Start {
  void* (*routine)(void*);
  void* argument;
};

void* start_with_spare_stack(void* pointer) {
  const Start start = *static_cast<Start*>(pointer);
  delete static_cast<Start*>(pointer);
  give_thread_a_spare_stack();
  return start.routine(start.argument);
}

}  // namespace

void give_thread_a_spare_stack() { thread_local const SpareStack stack; }

}  // namespace ferry::cli

// A spare stack is not inherited, and the threads that run items are started inside libraries, which have no
// business with their host's signals. So the program stands between them and the C library.
extern "C" int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*routine)(void*),
                              void* argument) noexcept {
  static const auto create = reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  auto* start = new (std::nothrow) ferry::cli::Start{routine, argument};
  const int error = start ? create(thread, attributes, ferry::cli::start_with_spare_stack, start) : EAGAIN;
  if (error != 0) delete start;
  return error;
}
