#pragma once

#include "runtime/gpu/backend/backend.hpp"

namespace ferry::runtime::emulated {

std::unique_ptr<Backend> open_backend();

}  // namespace ferry::runtime::emulated
