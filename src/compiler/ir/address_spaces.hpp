// NVPTX's numbers for the kinds of a GPU's memory.
#pragma once

namespace ferry::compiler {

inline constexpr unsigned global_memory = 1;
inline constexpr unsigned constant_memory = 4;

}  // namespace ferry::compiler
