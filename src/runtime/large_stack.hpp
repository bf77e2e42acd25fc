// A caller's stack may be small, while the compiler recurses deeply and a vector kernel keeps every lane's
// locals.
#pragma once

#include <cstddef>
#include <functional>

#include "abi/device.hpp"

namespace ferry::runtime {

/// The stack that the calling thread was given, or nothing if the system does not say.
abi::Interval own_stack();

/// Runs the work with at least that much stack, switching to a new one if need be. It stays on the calling
/// thread, which may hold the dynamic linker's lock.
void with_stack(std::size_t bytes, const std::function<void()>& work);

}  // namespace ferry::runtime
