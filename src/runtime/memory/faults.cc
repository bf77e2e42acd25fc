#include "runtime/memory/faults.hpp"

#include <pthread.h>
#include <ucontext.h>
#include <unistd.h>

#include <mutex>
#include <utility>

#include "runtime/memory/host_access.hpp"
#include "runtime/memory/host_traffic.hpp"
#include "runtime/memory/residency.hpp"
#include "runtime/memory/tracking.hpp"
#include "runtime/memory/wrapped.hpp"

namespace ferry::runtime {
namespace {

FERRY_WRAPPED(sigaction);
FERRY_WRAPPED(pthread_sigmask);

constexpr greg_t write_fault_bit = 2;  // of x86's page fault error code

constinit std::atomic<bool> is_serving = false;
constinit std::atomic<std::uint64_t> handled_signals = 0;  // bit k is for signal k + 1

/// The program's action for SIGSEGV. A handler may be reading the one before.
class OwnAction {
 public:
  struct sigaction get() const { return actions_[latest_ % actions_.size()]; }
  void set(const struct sigaction& action) {
    const unsigned next = ++begun_;
    actions_[next % actions_.size()] = action;
    latest_ = next;
  }

 private:
  std::array<struct sigaction, 8> actions_{};
  std::atomic<unsigned> begun_ = 0;
  std::atomic<unsigned> latest_ = 0;
};
constinit OwnAction own_action;

bool is_handler(const struct sigaction& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

bool is_synchronous(int signal) {
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL || signal == SIGTRAP ||
         signal == SIGSYS || signal == SIGABRT;
}

/// Whether the access should be tried again.
bool serve_fault(Address address, bool is_write, Address code) {
  const Touching touching({is_write ? "a write" : "a read", code});
  bool was_served = false;
  if (Block* block = block_at(address); block != nullptr && block->is_resident) {
    serve_or_stop([&] {
      Residency& residency = Residency::of(*block);
      const std::scoped_lock lock(residency.mutex);
      was_served = residency.serve_fault(address, is_write);
    });
  }
  // Another thread may have opened the page since the fault.
  thread_local std::uint64_t openings_at_last_try = 0;
  const std::uint64_t openings = count_openings();
  return was_served || std::exchange(openings_at_last_try, openings) != openings;
}

void forward(int signal, siginfo_t* fault, ucontext_t* context) {
  const struct sigaction action = own_action.get();
  const bool was_sent = fault->si_code <= 0;
  if (!is_handler(action)) {
    if (was_sent && action.sa_handler == SIG_IGN) return;
    const struct sigaction fatal{};
    next_sigaction(signal, &fatal, nullptr);
    if (was_sent) raise(signal);  // a real fault comes again by itself
    return;
  }
  if ((action.sa_flags & SA_RESETHAND) != 0) own_action.set({});
  sigset_t mask;
  sigorset(&mask, &context->uc_sigmask, &action.sa_mask);
  change_signal_mask(SIG_SETMASK, &mask, nullptr);
  (action.sa_flags & SA_SIGINFO) != 0 ? action.sa_sigaction(signal, fault, context)
                                      : action.sa_handler(signal);
}

void on_fault(int signal, siginfo_t* fault, void* erased) {
  auto* context = static_cast<ucontext_t*>(erased);
  const int error_number = errno;
  const bool is_write = (context->uc_mcontext.gregs[REG_ERR] & write_fault_bit) != 0;
  const bool is_ours = fault->si_code == SEGV_ACCERR &&
                       serve_fault(address_of(fault->si_addr), is_write, context->uc_mcontext.gregs[REG_RIP]);
  errno = error_number;
  if (!is_ours) forward(signal, fault, context);
}

/// On the program's alternate stack only if its own handler wants that, as one for stack overflows does.
void install_handler() {
  struct sigaction ours{};
  ours.sa_sigaction = on_fault;
  ours.sa_flags = SA_SIGINFO | SA_RESTART | (own_action.get().sa_flags & SA_ONSTACK);
  sigfillset(&ours.sa_mask);
  next_sigaction(SIGSEGV, &ours, nullptr);
}

thread_local bool is_shielded = false;

}  // namespace

void start_serving_faults() {
  static std::once_flag once;
  std::call_once(once, [] {
    struct sigaction earlier{};
    next_sigaction(SIGSEGV, nullptr, &earlier);
    own_action.set(earlier);
    is_serving = true;
    install_handler();
    sigset_t faults;
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    next_pthread_sigmask(SIG_UNBLOCK, &faults, nullptr);  // the process may have been started so
  });
}

const sigset_t* without_faults(const sigset_t* given, sigset_t& room) {
  if (given == nullptr || !may_serve_faults()) return given;
  room = *given;
  sigdelset(&room, SIGSEGV);
  return &room;
}

int change_signal_mask(int how, const sigset_t* given, sigset_t* earlier) {
  sigset_t room;
  return next_pthread_sigmask(how, how == SIG_UNBLOCK ? given : without_faults(given, room), earlier);
}

int change_signal_action(int signal, const struct sigaction* wanted, struct sigaction* earlier) {
  struct sigaction action{};
  if (wanted != nullptr) action = *wanted;
  if (signal == SIGSEGV && is_serving) {
    if (earlier != nullptr) *earlier = own_action.get();
    if (wanted == nullptr) return 0;
    own_action.set(action);
    install_handler();
    return 0;
  }
  if (signal != SIGSEGV && may_serve_faults()) sigdelset(&action.sa_mask, SIGSEGV);
  if (next_sigaction(signal, wanted != nullptr ? &action : nullptr, earlier) != 0) return -1;
  if (wanted != nullptr && !is_synchronous(signal)) {
    const std::uint64_t bit = std::uint64_t{1} << (signal - 1);
    is_handler(action) ? handled_signals |= bit : handled_signals &= ~bit;
  }
  return 0;
}

// NOLINTNEXTLINE(*-member-init): only a raised shield has an earlier mask
SignalShield::SignalShield() {
  const std::uint64_t handled = handled_signals.load(std::memory_order_relaxed);
  if (handled == 0 || !is_serving || is_shielded) return;
  sigset_t blocked;
  sigemptyset(&blocked);
  for (int signal = 1; signal <= 64; ++signal) {
    if ((handled >> (signal - 1)) % 2 == 1) sigaddset(&blocked, signal);
  }
  next_pthread_sigmask(SIG_BLOCK, &blocked, &earlier_);
  is_raised_ = is_shielded = true;
}

SignalShield::~SignalShield() {
  if (!is_raised_) return;
  is_shielded = false;
  next_pthread_sigmask(SIG_SETMASK, &earlier_, nullptr);
}

}  // namespace ferry::runtime
