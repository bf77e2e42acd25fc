// SSE and the x87 each have flags, masks and a rounding mode. _mm_setcsr sets only SSE's, and fegetexcept and
// fegetround read only the x87's, so this goes to the registers.
#include "base/float_environment.hpp"

#include <fpu_control.h>
#include <xmmintrin.h>

namespace ferry::runtime {
namespace {

constexpr int exceptions_with_denormal = _MM_EXCEPT_MASK;  // in the same bits as FE_ constants
constexpr int sse_mask_shift = 7;

thread_local int held_traps = 0;

fpu_control_t x87_control() {
  fpu_control_t control = 0;
  _FPU_GETCW(control);
  return control;
}

void set_masks(unsigned sse_masks, fpu_control_t control) {
  _mm_setcsr((_mm_getcsr() & ~_MM_MASK_MASK) | sse_masks);
  // The x87 would trap for a flag that was raised while it was masked.
  const int pending = std::fetestexcept(FE_ALL_EXCEPT);
  asm volatile("fnclex");
  _mm_setcsr(_mm_getcsr() | pending);
  _FPU_SETCW(control);
}

}  // namespace

DefaultEnvironment::DefaultEnvironment() {
  std::fegetenv(&callers_);
  std::fesetenv(FE_DFL_ENV);
}

DefaultEnvironment::~DefaultEnvironment() { std::fesetenv(&callers_); }

Traps::Traps(int exceptions)
    : sse_masks_(_mm_getcsr() & _MM_MASK_MASK),
      x87_control_(x87_control()),
      outer_(static_cast<int>(~((sse_masks_ >> sse_mask_shift) & x87_control_) & exceptions_with_denormal)),
      is_change_(exceptions != outer_) {
  if (!is_change_) return;
  const unsigned masks = ~exceptions & exceptions_with_denormal;
  set_masks(masks << sse_mask_shift, (x87_control_ & ~exceptions_with_denormal) | masks);
}

Traps::~Traps() {
  if (is_change_) set_masks(sse_masks_, x87_control_);
}

HeldTraps::HeldTraps() { held_traps = none_.outer(); }

int HeldTraps::of_this_thread() { return held_traps; }

bool rounds_to_nearest() { return _MM_GET_ROUNDING_MODE() == _MM_ROUND_NEAREST; }

void RaisedFlags::collect() {
  const int raised = std::fetestexcept(FE_ALL_EXCEPT);
  if ((raised & ~flags_.load(std::memory_order_relaxed)) != 0) flags_ |= raised;
}

void RaisedFlags::give_to_this_thread() const {
  if (const unsigned state = _mm_getcsr(); (flags_ & ~state) != 0) _mm_setcsr(state | flags_);
}

}  // namespace ferry::runtime
