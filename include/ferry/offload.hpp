// What `--offload` adds to loops: one that a device cannot run stays on the host, and that is no failure.
// A named device says so once for each loop, FERRY_LOG=summary lists it, and FERRY_STRICT=1 throws an Error.
// Compiled programs hold these calls, so they never change.
#pragma once

#include <cstddef>

#include "ferry/loop.hpp"

namespace ferry::detail {

/// Runs the loop on FERRY_DEVICE, and returns how many items, from the first, were done. The caller runs the
/// others on the host. `place` names the loop in messages, if its body's own line would not.
std::size_t offload(const Loop& loop, const char* place = nullptr);

/// For work that never becomes a Loop. `place` is FILE:LINE, or the name of an algorithm.
void stay_on_host(const char* place, const char* reason);

}  // namespace ferry::detail
