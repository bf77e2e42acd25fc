// The program's signal actions and masks, which must leave ferry its faults (runtime/memory/faults.hpp).
#include <pthread.h>

#include <cerrno>
#include <csignal>

#include "runtime/memory/faults.hpp"
#include "runtime/memory/wrapped.hpp"

namespace {

using namespace ferry::runtime;

FERRY_WRAPPED(sigsuspend);
FERRY_WRAPPED(pthread_attr_setsigmask_np);
FERRY_WRAPPED(signal);
FERRY_WRAPPED(sysv_signal);

/// The C library knows which flags a signal should get, but sets them past the wrapper. So ferry's handler
/// must not be replaced even for a moment, and any other signal's action is set again.
sighandler_t set_handler(int number, sighandler_t handler, sighandler_t (*set)(int, sighandler_t),
                         int flags) {
  struct sigaction action{};
  if (number == SIGSEGV && handler != SIG_ERR) {
    action.sa_handler = handler;
    action.sa_flags = flags;
    return change_signal_action(number, &action, &action) == 0 ? action.sa_handler : SIG_ERR;
  }
  const sighandler_t earlier = set(number, handler);
  if (earlier != SIG_ERR && change_signal_action(number, nullptr, &action) == 0)
    change_signal_action(number, &action, nullptr);
  return earlier;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, bugprone-reserved-identifier)
extern "C" {

int sigaction(int number, const struct sigaction* wanted, struct sigaction* earlier) noexcept {
  return change_signal_action(number, wanted, earlier);
}

sighandler_t signal(int number, sighandler_t handler) noexcept {
  return set_handler(number, handler, next_signal.get(), SA_RESTART);
}

sighandler_t sysv_signal(int number, sighandler_t handler) noexcept {
  return set_handler(number, handler, next_sysv_signal.get(), static_cast<int>(SA_RESETHAND | SA_NODEFER));
}
/// What `signal` means in strict ISO C.
[[gnu::alias("sysv_signal")]] sighandler_t __sysv_signal(int, sighandler_t) noexcept;

int pthread_sigmask(int how, const sigset_t* given, sigset_t* earlier) noexcept {
  return change_signal_mask(how, given, earlier);
}

int sigprocmask(int how, const sigset_t* given, sigset_t* earlier) noexcept {
  const int problem = change_signal_mask(how, given, earlier);
  return problem == 0 ? 0 : (errno = problem, -1);
}

int sigsuspend(const sigset_t* given) {
  sigset_t room;
  return next_sigsuspend(without_faults(given, room));
}

int pthread_attr_setsigmask_np(pthread_attr_t* attributes, const sigset_t* given) {
  sigset_t room;
  return next_pthread_attr_setsigmask_np(attributes, without_faults(given, room));
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, bugprone-reserved-identifier)
