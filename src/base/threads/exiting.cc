#include "base/threads/exiting.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <thread>

#include "base/threads/per_process.hpp"

namespace ferry::runtime {
namespace {

using namespace std::chrono_literals;

struct Exit {
  std::atomic<unsigned> callers = 0;
};

std::atomic<pid_t> exiting_thread = 0;

[[noreturn]] void stop_for_good() {
  for (;;) pause();
}

void on_crash(int signal) {
  if (gettid() != exiting_thread) stop_for_good();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void wait_before_exit(const std::function<unsigned()>& count_running) {
  std::atomic<unsigned>& callers = per_process<Exit>().callers;
  if (callers++ != 0) stop_for_good();
  for (const auto deadline = std::chrono::steady_clock::now() + 1s;
       std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(100us)) {
    if (count_running() <= callers) return;
  }
  exiting_thread = gettid();
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) std::signal(signal, on_crash);
}

}  // namespace ferry::runtime
