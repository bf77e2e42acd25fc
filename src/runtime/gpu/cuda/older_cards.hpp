// Kernels are compiled for sm_75, often before the card is known and sometimes on another machine. For an
// older card their PTX is rewritten as it loads, so that one cache entry or stored object serves every card.
//
// Volta lacks nothing that kernels use. Pascal has no memory orders, for which barriers stand in as they do
// in libcu++, and the threads of one of its warps cannot wait for each other.
#pragma once

#include <string>

namespace ferry::runtime::cuda {

inline constexpr int oldest_capability = 60;

/// Throws NeedsCpu if a card of that capability cannot run the kernel. `line` is its FILE:LINE, or empty.
std::string ptx_for_card(std::string ptx, int capability, const std::string& line);

}  // namespace ferry::runtime::cuda
