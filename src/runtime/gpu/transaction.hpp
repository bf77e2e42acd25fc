// Runs items on a device so that the host's memory changes only after a round in which nothing was missing.
//
// A thread that lacks something (a page, a call target, heap, stack) says so and ends. The host supplies it,
// undoes the round and starts again. Each repair makes progress, or else the launch ends with an error.
#pragma once

#include <optional>
#include <string>

#include "runtime/gpu/workspace.hpp"
#include "runtime/launch.hpp"

namespace ferry::runtime {

/// An item met an error that only the host can raise, such as an uncaught exception.
struct Raised {
  std::size_t item;
  std::string line;
};

/// Runs as many items as fit the device, and advances `launch.first`. Unless it returns nothing, the host's
/// memory is unchanged.
std::optional<Raised> run_transaction(Launch& launch, Device device, Workspace& workspace);

}  // namespace ferry::runtime
