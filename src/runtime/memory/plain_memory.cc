#include "runtime/memory/plain_memory.hpp"

#include <link.h>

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

/// The dynamic linker maps past the wrappers, and one library's data may land where another's constants were.
void notice_libraries() {
  static constinit std::atomic<std::uint64_t> seen = 0;
  const auto look = [](dl_phdr_info* first, std::size_t, void*) {
    const std::uint64_t changes = first->dlpi_adds + first->dlpi_subs;
    if (seen != changes) has_changed = true;
    seen = changes;
    return 1;
  };
  dl_iterate_phdr(look, nullptr);
}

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
  notice_libraries();
  const std::scoped_lock lock(known().mutex);
  return known().can_read(bytes) ? std::optional(within(known().plain, bytes)) : std::nullopt;
}

}  // namespace ferry::runtime
