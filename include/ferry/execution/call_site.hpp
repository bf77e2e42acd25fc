// Puts all the launches of one standard algorithm under the rule of ferry/offload.hpp.
// Compiled programs hold these calls and this layout, so they never change.
#pragma once

namespace ferry::detail {

struct CallSite {
  const char* file;
  unsigned line;
};

/// While a thread has one, it names that thread's launches, and those that a device refuses go on on the CPU.
const CallSite* exchange_call_site(const CallSite* site) noexcept;

/// Reports that the algorithm of this thread's call site is about to run in its sequential form.
void stay_in_order(const char* reason);

}  // namespace ferry::detail
