#include "cli/signals.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "cli/spare_stacks.hpp"
#include "cli/table/output_file.hpp"
#include "ferry/error.hpp"

namespace ferry::cli {
namespace {

std::atomic<const char*> running = nullptr;

[[noreturn]] void end_with_message(std::string_view who, std::string_view what, Cause cause) {
  static std::atomic_flag reporting;
  while (reporting.test_and_set()) pause();  // several threads may crash at once
  remove_unfinished_output();
  const auto piece = [](std::string_view text) { return iovec{const_cast<char*>(text.data()), text.size()}; };
  const std::array line = {piece(isatty(STDERR_FILENO) ? "\r\x1b[K" : ""),
                           piece("ferry: "),
                           piece(who),
                           piece(" "),
                           piece(what),
                           piece("\n")};
  writev(STDERR_FILENO, line.data(), line.size());
  _exit(static_cast<int>(cause));
}

const char* explain(int signal) {
  switch (signal) {
    case SIGFPE: return "divided an integer by zero, or overflowed in a division (SIGFPE)";
    case SIGABRT: return "aborted, as a failed assertion does (SIGABRT)";
    case SIGILL: return "reached a trap or undefined behaviour (SIGILL)";
    case SIGTRAP: return "reached a trap or undefined behaviour (SIGTRAP)";
    case SIGBUS: return "crashed on a bad memory access (SIGBUS)";
    default: return "crashed on a bad pointer or index, or overflowed its stack (SIGSEGV)";
  }
}

void end_by_signal(int signal) {
  remove_unfinished_output();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void on_crash(int signal) {
  if (const char* culprit = running) end_with_message(culprit, explain(signal), Cause::code);
  end_by_signal(signal);
}

void on_exit_call() {
  if (const char* culprit = running) {
    std::fflush(stdout);
    end_with_message(culprit, "called exit before the work was done", Cause::code);
  }
}

}  // namespace

void handle_signals() {
  give_thread_a_spare_stack();
  struct sigaction crash{};
  crash.sa_handler = on_crash;
  crash.sa_flags = SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT}) {
    sigaction(signal, &crash, nullptr);
  }
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    if (std::signal(signal, end_by_signal) == SIG_IGN) std::signal(signal, SIG_IGN);  // as under nohup
  }
  std::signal(SIGPIPE, end_by_signal);
  std::signal(SIGXFSZ, SIG_IGN);
}

RunningUserCode::RunningUserCode(std::string culprit) : culprit_(std::move(culprit)) {
  // Exit handlers run latest first, and this one must run before the libraries are torn down.
  std::atexit(on_exit_call);
  running = culprit_.c_str();
}

RunningUserCode::~RunningUserCode() { running = nullptr; }

}  // namespace ferry::cli
