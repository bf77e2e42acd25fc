// Reading this process's memory where it may not be mapped, or may lie past the end of a file.
#pragma once

#include "base/intervals.hpp"

namespace ferry::runtime {

/// Returns how many bytes could be read, from the start.
std::size_t read_host(Address address, void* to, std::size_t size);

}  // namespace ferry::runtime
