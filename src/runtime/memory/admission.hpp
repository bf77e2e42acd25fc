// Decides whether a launch keeps a block on its device or copies it. Residency is earned: a block is copied
// in its first launch, and again for a while if the host keeps taking it back.
#pragma once

#include "runtime/memory/block.hpp"

namespace ferry::runtime {

class Store;

/// Ticks once for each launch on a device with a Store.
std::uint64_t next_launch_number();
std::uint64_t count_gpu_launches();

/// Null if the launch may take the block, and otherwise why it must copy it. Ask once in each launch, and
/// only for a block that items are known to use.
const char* why_copied(Block& block, std::uint64_t launch, bool may_stay_at_once);
/// The part of that which must be asked again with the block's lock held, and `is_resident` set.
const char* why_held_by_host(const Block& block);
/// Whether its pages should be protected while it is resident.
bool should_guard();

/// Sends home every block but those of ferry::Array, and has launches copy them for a while.
void evict_ordinary_blocks();
/// Sends home the block on that device that has gone unused for longest, if that was before the given launch.
bool evict_oldest(Store& store, std::uint64_t used_before);

}  // namespace ferry::runtime
