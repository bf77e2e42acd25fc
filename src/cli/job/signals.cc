#include "cli/job/signals.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "base/threads/large_stack.hpp"
#include "cli/table/output_file.hpp"
#include "ferry/error.hpp"
#include "runtime/code/toolchain.hpp"

namespace ferry::cli {
namespace {

std::atomic<const RunningUserCode*> running = nullptr;

void write_error(std::initializer_list<std::string_view> pieces) {
  for (const std::string_view piece : pieces) write(STDERR_FILENO, piece.data(), piece.size());
}

/// Returns on only one thread, as several may crash at once.
void begin_last_words() {
  static std::atomic_flag begun;
  while (begun.test_and_set()) pause();
  remove_unfinished_output();
  write_error({isatty(STDERR_FILENO) ? "\r\x1b[K" : "", "ferry: "});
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

const char* name_of(int signal) {
  switch (signal) {
    case SIGFPE: return "SIGFPE";
    case SIGABRT: return "SIGABRT";
    case SIGILL: return "SIGILL";
    case SIGTRAP: return "SIGTRAP";
    case SIGBUS: return "SIGBUS";
    default: return "SIGSEGV";
  }
}

void end_by_signal(int signal) {
  remove_unfinished_output();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void on_crash(int signal) {
  const RunningUserCode* code = running;
  if (code && !runtime::thread_is_compiling()) code->report(explain(signal));
  begin_last_words();
  write_error({"internal error: ", name_of(signal), code ? " in the compiler" : "",
               ". Please report it with the command, its files and the output of 'ferry --version'.\n"});
  _exit(static_cast<int>(Cause::internal));
}

void on_exit_call() {
  if (const RunningUserCode* code = running) {
    std::fflush(stdout);
    code->report("called exit before the work was done");
  }
}

}  // namespace

void handle_signals() {
  runtime::give_thread_a_signal_stack();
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

RunningUserCode::RunningUserCode(std::string culprit, std::function<std::string()> elaborate)
    : culprit_(std::move(culprit)), elaborate_(std::move(elaborate)) {
  // Exit handlers run latest first, and this one must run before the libraries are torn down.
  std::atexit(on_exit_call);
  running = this;
}

RunningUserCode::~RunningUserCode() { running = nullptr; }

void RunningUserCode::report(const char* what) const {
  begin_last_words();
  write_error({culprit_, " ", what, "\n"});
  // The crash may have left the allocator locked.
  std::signal(SIGALRM, [](int) { _exit(static_cast<int>(Cause::code)); });
  alarm(2);
  if (elaborate_) write_error({elaborate_()});
  _exit(static_cast<int>(Cause::code));
}

}  // namespace ferry::cli
