#pragma once

#include <functional>

#include "ferry/error.hpp"

namespace ferry::bindings {

/// Runs the work, and turns an exception into a status and the message of ferry_last_error.
int status_of(const std::function<void()>& work) noexcept;

}  // namespace ferry::bindings
