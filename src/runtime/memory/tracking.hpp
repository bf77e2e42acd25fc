// Whether this process can keep its ordinary memory on a device. That takes ferry's wrappers of the C library
// (runtime/interpose), and no library that hands memory to the kernel or to hardware behind their back.
#pragma once

#include <atomic>
#include <string_view>

namespace ferry::runtime {

/// Whether large allocations become blocks. It is set at the start if a GPU is likely to be used, and
/// otherwise by the first launch on one, so that other programs pay for nothing.
extern constinit std::atomic<bool> is_tracking;
void start_tracking();
/// The same, unless the allocation is ferry's own.
bool tracks_this_thread();

/// False once it is known that no block will ever be guarded.
bool may_serve_faults();
/// Null if blocks can be guarded.
const char* why_no_faults();
/// Null if ordinary blocks may stay with no promise. It looks for libraries that were opened meanwhile.
const char* why_all_are_copied();

/// Brings ordinary blocks home, and has them copied from now on.
void stop_keeping_blocks(const char* why);
/// For a library that the program is about to open, and which may use any memory before the next launch.
void prepare_for_library(std::string_view path);

}  // namespace ferry::runtime
