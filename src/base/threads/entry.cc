#include "base/threads/entry.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

#include "base/threads/large_stack.hpp"
#include "ferry/error.hpp"

namespace ferry::runtime {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t runtime_stack_bytes = 4 << 20;
constexpr auto first_wait = 10ms;
constexpr auto last_wait = 15s;  // the waits double, so they come to about 40 s

thread_local unsigned depth = 0;

std::atomic<unsigned> threads_inside = 0;
std::atomic<unsigned> threads_waiting = 0;
std::atomic<bool> is_closed = false;  // by a thread that is forking
std::atomic<bool> was_emptied = false;
unsigned generation = 0;
bool is_torn = false;  // this process was forked all the same

void nap() { std::this_thread::sleep_for(50us); }

void go_in() {
  ++threads_inside;
  if (!is_closed) return;
  ++threads_waiting;
  do {
    --threads_inside;
    while (is_closed) nap();
    ++threads_inside;
  } while (is_closed);
  --threads_waiting;
}

/// A thread inside may need a lock, such as the dynamic linker's, that a thread at the door holds. So the
/// door opens again from time to time. If the forking thread itself holds that lock, the fork goes ahead in
/// the end.
void before_fork() {
  if (depth != 0) --threads_inside;
  for (auto wait = first_wait;; wait *= 2) {
    while (threads_waiting != 0 || is_closed.exchange(true)) nap();
    const auto deadline = std::chrono::steady_clock::now() + wait;
    while (!(was_emptied = threads_inside == 0) && std::chrono::steady_clock::now() < deadline) nap();
    if (was_emptied || wait > last_wait) return;
    is_closed = false;
  }
}

void after_fork_in_parent() {
  if (depth != 0) ++threads_inside;
  is_closed = false;
}

void after_fork_in_child() {
  ++generation;
  is_torn = is_torn || !was_emptied;
  threads_inside = threads_waiting = 0;
  after_fork_in_parent();
}

[[maybe_unused]] const int watching = pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);

}  // namespace

InsideRuntime::InsideRuntime() noexcept {
  if (depth++ == 0) go_in();
}

InsideRuntime::~InsideRuntime() {
  if (--depth == 0) --threads_inside;
  errno = error_number_;
}

OutsideRuntime::OutsideRuntime() noexcept : depth_(std::exchange(depth, 0)) {
  if (depth_ != 0) --threads_inside;
}

OutsideRuntime::~OutsideRuntime() {
  if (depth_ != 0) go_in();
  depth = depth_;
}

HelpingRuntime::HelpingRuntime() noexcept { ++depth; }

HelpingRuntime::~HelpingRuntime() { --depth; }

bool is_inside_runtime() { return depth != 0; }

unsigned process_generation() { return generation; }

bool can_enter_runtime() { return !is_torn; }

void run_inside_runtime(const std::function<void()>& work) {
  if (is_torn) {
    throw Error(Cause::environment,
                "this process was forked while another thread stayed inside ferry for over 40 seconds, so it "
                "cannot use ferry; fork between launches");
  }
  const InsideRuntime inside;
  with_stack(runtime_stack_bytes, work);
}

}  // namespace ferry::runtime
