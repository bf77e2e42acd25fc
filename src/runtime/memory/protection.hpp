// The host's pages, changed without passing through ferry's own wrappers.
#pragma once

#include <functional>

#include "base/intervals.hpp"

namespace ferry::runtime {

enum class HostRights { none, read, write };

/// The machine's memory and swap space, in bytes.
std::uint64_t total_memory();
/// Null if there is no memory. Nothing is set aside for pages that are not touched.
void* map_zeros(std::uint64_t size);
void unmap_pages(Interval pages);
/// Gives their memory back. They then hold zeros.
void drop_pages(Interval pages);
/// For a long stretch, whose protection is then far cheaper to change.
void prefer_huge_pages(Interval pages);

/// As memcpy from a source that is about to be freed. A long one gives up its pages, so both never need
/// memory.
void move_contents(Interval from, Address to);

void protect(Interval pages, HostRights rights);
/// Makes them inaccessible, and lets their contents go. Their next will be in huge pages.
void renew_pages(Interval pages);
/// Gives inaccessible pages new contents, so that no other thread can see them half filled.
void install(Interval pages, HostRights rights, const std::function<void(void* place)>& fill);

}  // namespace ferry::runtime
