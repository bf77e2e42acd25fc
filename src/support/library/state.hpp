#pragma once

#include "format/thread_state.hpp"

/// The compiler gives an item this state only if it can reach this function.
extern "C" ferry::abi::LibraryState* ferry_library_state() noexcept;

namespace ferry::library {

/// Not through `errno`, whose use tells the compiler that the program reads it.
inline void set_error(int number) { ferry_library_state()->error_number = number; }

}  // namespace ferry::library
