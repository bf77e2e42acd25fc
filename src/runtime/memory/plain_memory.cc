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
  Intervals readable;  // the plain ones too
  unsigned misses_to_ignore = 0;

  /// It lists the mappings again if that is due.
  bool can_read(Interval bytes) {
    if (!has_changed.exchange(false)) {
      if (covers(readable, bytes)) return true;
      if (misses_to_ignore != 0) return --misses_to_ignore, false;
    }
    plain.clear();
    readable.clear();
    const Mappings mappings;
    for (const Mapping& mapping : mappings.overlapping({0, address_limit})) {
      if (mapping.is_shared || mapping.unfit != nullptr) continue;
      add_to(readable, mapping.interval);
      if (mapping.writable) add_to(plain, mapping.interval);
    }
    misses_to_ignore = covers(readable, bytes) ? 0 : most_misses;
    return misses_to_ignore == 0;
  }
};

Known& known() {
  static Known& instance = *new Known;
  return instance;
}

}  // namespace

void note_mappings_changed() { has_changed = true; }

bool is_known_plain(Interval bytes) {
  if (contains(pages_around(callers_frames()), bytes)) return true;
  if (!is_tracking) return false;
  const std::scoped_lock lock(known().mutex);
  return known().can_read(bytes) && covers(known().plain, bytes);
}

std::optional<Intervals> known_plain_parts(Interval bytes) {
  if (contains(pages_around(callers_frames()), bytes)) return Intervals{bytes};
  if (!is_tracking) return std::nullopt;
  const std::scoped_lock lock(known().mutex);
  return known().can_read(bytes) ? std::optional(within(known().plain, bytes)) : std::nullopt;
}

}  // namespace ferry::runtime
