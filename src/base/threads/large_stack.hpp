// A caller's stack may be small, while the compiler recurses deeply and a vector kernel keeps every lane's
// locals.
#pragma once

#include <cstddef>
#include <functional>

#include "format/device.hpp"

namespace ferry::runtime {

/// The stack that the calling thread was given, or nothing if the system does not say.
abi::Interval own_stack();

/// The part of that stack which holds this function's callers, or nothing if they are on another.
abi::Interval callers_frames();

/// Runs the work with at least that much stack, switching to another if need be, which the thread keeps for
/// the next time. It stays on the calling thread, which may hold the dynamic linker's lock.
void with_stack(std::size_t bytes, const std::function<void()>& work);

/// The same for rare work: the stack is given back afterwards.
void with_passing_stack(std::size_t bytes, const std::function<void()>& work);

/// Lets a signal handler run on this thread even after its stack has overflowed.
void give_thread_a_signal_stack();

}  // namespace ferry::runtime
