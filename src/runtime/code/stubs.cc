#include "runtime/code/stubs.hpp"

#include <atomic>
#include <cerrno>
#include <cfenv>
#include <cstdint>
#include <utility>

#include "base/threads/entry.hpp"
#include "ferry/error.hpp"

namespace ferry::runtime {
namespace {

constexpr std::size_t stub_count = 2048;
constexpr std::size_t stub_size = 16;

struct Slot {
  std::atomic<void*> target;
  Stubs* owner;
};
static_assert(sizeof(Slot) == stub_size, "the assembly below counts on both");

}  // namespace

#pragma GCC visibility push(hidden)
extern "C" {
Slot stub_slots[stub_count];
extern char stub_code[];
extern char stub_first_call[];
}

// A stub leaves its slot in r11, which carries no argument. The first call saves the registers that do.
asm(R"(
  .pushsection .text
  .balign 16
stub_code:
  .rept 2048
  leaq stub_slots + \+ * 16(%rip), %r11
  jmpq *(%r11)
  .balign 16
  .endr

stub_first_call:
  .cfi_startproc
  .irp register, rdi, rsi, rdx, rcx, r8, r9, r11
  pushq %\register
  .cfi_adjust_cfa_offset 8
  .endr
  subq $128, %rsp
  .cfi_adjust_cfa_offset 128
  .irp k, 0, 1, 2, 3, 4, 5, 6, 7
  movups %xmm\k, \k * 16(%rsp)
  .endr
  movq %r11, %rdi
  callq stub_resolve
  .irp k, 0, 1, 2, 3, 4, 5, 6, 7
  movups \k * 16(%rsp), %xmm\k
  .endr
  addq $128, %rsp
  .cfi_adjust_cfa_offset -128
  .irp register, r11, r9, r8, rcx, rdx, rsi, rdi
  popq %\register
  .cfi_adjust_cfa_offset -8
  .endr
  jmpq *(%r11)
  .cfi_endproc
  .popsection
)");

extern "C" [[gnu::used]] void stub_resolve(const Slot* slot) {
  Stubs::resolve(stub_code + (slot - stub_slots) * stub_size);
}
#pragma GCC visibility pop

namespace {

struct Pool {
  std::mutex mutex;
  std::vector<std::weak_ptr<Stubs>> untried;
  std::atomic<bool> has_untried = false;
};

Pool& pool() {
  static Pool& only = *new Pool;
  return only;
}

/// The caller of a function expects its errno, rounding, traps and flags to be no business of a compiler's.
class CallersState {
 public:
  CallersState() {
    std::fegetenv(&environment_);
    std::fesetenv(FE_DFL_ENV);
  }
  CallersState(const CallersState&) = delete;
  CallersState& operator=(const CallersState&) = delete;
  ~CallersState() {
    std::fesetenv(&environment_);
    errno = error_number_;
  }

 private:
  int error_number_ = errno;
  std::fenv_t environment_{};
};

}  // namespace

std::shared_ptr<Stubs> Stubs::create(std::size_t count, Resolver resolver) {
  const InsideRuntime inside;
  const std::scoped_lock lock(pool().mutex);
  std::vector<std::size_t> slots;
  for (std::size_t slot = 0; slot < stub_count && slots.size() < count; ++slot) {
    if (stub_slots[slot].owner == nullptr) slots.push_back(slot);
  }
  if (slots.size() < count) return nullptr;
  std::erase_if(pool().untried, std::mem_fn(&std::weak_ptr<Stubs>::expired));
  pool().untried.reserve(pool().untried.size() + 1);
  auto stubs = std::make_shared<Stubs>(std::move(slots), std::move(resolver));
  pool().untried.push_back(stubs);
  pool().has_untried = true;
  return stubs;
}

Stubs::Stubs(std::vector<std::size_t> slots, Resolver resolver)
    : slots_(std::move(slots)), resolver_(std::move(resolver)) {
  for (const std::size_t slot : slots_) {
    stub_slots[slot].owner = this;
    stub_slots[slot].target = stub_first_call;
  }
}

Stubs::~Stubs() {
  const InsideRuntime inside;
  const std::scoped_lock lock(pool().mutex);
  for (const std::size_t slot : slots_) {
    stub_slots[slot].owner = nullptr;
    stub_slots[slot].target = nullptr;
  }
}

void* Stubs::address(std::size_t index) const { return stub_code + slots_[index] * stub_size; }

bool Stubs::is_stub(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(stub_code) <
         stub_count * stub_size;
}

void Stubs::resolve(const void* address) {
  if (!is_stub(address)) return;
  const Slot& slot = stub_slots[(static_cast<const char*>(address) - stub_code) / stub_size];
  if (slot.target == stub_first_call) enter_runtime([&] { slot.owner->resolve(); });
}

void Stubs::resolve() {
  const CallersState kept;
  const std::scoped_lock lock(mutex_);
  if (resolved_) return;
  const std::vector<void*> targets = resolver_();
  for (std::size_t k = 0; k < slots_.size(); ++k) stub_slots[slots_[k]].target = targets[k];
  resolved_ = true;
}

void Stubs::resolve_all() {
  const InsideRuntime inside;
  if (!pool().has_untried) return;
  std::vector<std::weak_ptr<Stubs>> untried;
  {
    const std::scoped_lock lock(pool().mutex);
    untried.swap(pool().untried);
    pool().has_untried = false;
  }
  for (const std::weak_ptr<Stubs>& weak : untried) {
    try {
      if (const std::shared_ptr<Stubs> stubs = weak.lock()) stubs->resolve();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the loop may never call them
    }
  }
}

}  // namespace ferry::runtime
