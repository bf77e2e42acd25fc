// The host's touch of a guarded page is a SIGSEGV, whose handler fetches a piece and lets the thread go on.
//
// The faulting thread does that itself, on a stack of ferry's. To wake another thread and be woken by it
// would take longer than the copy. The program's own action for the signal is kept here, and gets every other
// fault.
#pragma once

#include <csignal>

namespace ferry::runtime {

/// Installs the handler, once. Guarding a block needs it.
void start_serving_faults();

/// `sigaction`, as the program sees it. No handler of the program's blocks SIGSEGV.
int change_signal_action(int signal, const struct sigaction* wanted, struct sigaction* earlier);

/// The same for `pthread_sigmask`, and for calls that take a mask: a fault in a thread that blocks the signal
/// would end the process.
int change_signal_mask(int how, const sigset_t* given, sigset_t* earlier);
const sigset_t* without_faults(const sigset_t* given, sigset_t& room);

/// While one lasts, the program's signal handlers run later, or on another thread. One that touched a guarded
/// block here would wait for the work that it had interrupted.
class SignalShield {
 public:
  SignalShield();
  SignalShield(const SignalShield&) = delete;
  SignalShield& operator=(const SignalShield&) = delete;
  ~SignalShield();

 private:
  bool is_raised_ = false;
  sigset_t earlier_;
};

}  // namespace ferry::runtime
