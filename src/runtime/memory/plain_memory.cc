#include "runtime/memory/plain_memory.hpp"

#include <mutex>

#include "base/process/mappings.hpp"
#include "base/threads/large_stack.hpp"
#include "runtime/memory/tracking.hpp"

namespace ferry::runtime {
namespace {

constexpr unsigned most_misses = 64;  // between two listings that bring nothing

constinit std::atomic<bool> has_changed = true;

struct Known {
  std::mutex mutex;
  Intervals plain;
  unsigned misses_to_ignore = 0;
};

}  // namespace

void note_mappings_changed() { has_changed = true; }

bool is_known_plain(Interval bytes) {
  if (contains(pages_around(callers_frames()), bytes)) return true;
  if (!is_tracking) return false;
  static Known& known = *new Known;
  const std::scoped_lock lock(known.mutex);
  if (!has_changed.exchange(false)) {
    if (covers(known.plain, bytes)) return true;
    if (known.misses_to_ignore != 0) return --known.misses_to_ignore, false;
  }
  known.plain.clear();
  const Mappings mappings;
  for (const Mapping& mapping : mappings.overlapping({0, address_limit})) {
    if (mapping.writable && !mapping.is_shared && mapping.unfit == nullptr)
      add_to(known.plain, mapping.interval);
  }
  const bool is_plain = covers(known.plain, bytes);
  known.misses_to_ignore = is_plain ? 0 : most_misses;
  return is_plain;
}

}  // namespace ferry::runtime
