#include "runtime/openmp/dry_run.hpp"

#include <algorithm>
#include <map>
#include <memory_resource>
#include <unordered_map>
#include <vector>

#include "base/stopwatch.hpp"
#include "base/threads/entry.hpp"
#include "runtime/openmp/facts.hpp"

namespace ferry::runtime::openmp {
namespace {

using abi::openmp::Deed;
using abi::openmp::Loop;
using abi::openmp::Note;
using abi::openmp::Schedule;

constexpr std::int64_t most_steps = 1 << 17;
constexpr std::int64_t least_steps_of_thread = 256;
constexpr double most_seconds_with_calls = 0.05;  // whose steps are not counted
constexpr std::size_t most_writes_of_iteration = 64;
constexpr std::uint64_t word_bytes = 4, most_bytes_of_copy = 256;

class DryRun {
 public:
  explicit DryRun(const Loop& loop) : loop_(loop) {}

  /// The first threads get most of the steps, since their iterations may meet only after a while.
  void begin_thread(unsigned thread) {
    thread_ = thread;
    steps_ = std::max(most_steps >> std::min(thread + 1, 32U), least_steps_of_thread);
  }

  /// Returns whether the thread's next iteration is worth a run.
  bool run(std::uint64_t iteration, std::uint64_t item, abi::openmp::Closure& closure) {
    item_ = item;
    own_writes_.clear();
    loop_.dry_run(iteration, &closure, this);
    const bool is_slow = has_called_ && ++runs_with_calls_ >= 2 && watch_.seconds() > most_seconds_with_calls;
    return --steps_ > 0 && !is_slow;
  }

  bool hear(const Note& note, std::uint64_t address, std::uint64_t size) {
    if (--steps_ <= 0) return false;
    // The iteration's frame lies between this call's and the object.
    const bool is_own_stack = address >= reinterpret_cast<std::uint64_t>(__builtin_frame_address(0)) &&
                              address < reinterpret_cast<std::uint64_t>(this);
    switch (note.deed) {
      case Deed::read: touch(address, size, nullptr); return true;
      case Deed::use: return is_own_stack || is_current(address, size);
      case Deed::write:
      case Deed::flag:
        if (is_own_stack) return false;
        if (note.deed == Deed::write) touch(address, size, &note);
        remember_own(address, address + size);
        return true;
      case Deed::write_within:
        if (note.name != nullptr && ask(note, restraint_holds)) return true;
        if (size != 0) touch(address ^ (reinterpret_cast<std::uint64_t>(&note) << 32), 1, &note);
        return false;
      case Deed::call: return has_called_ = true, own_writes_.empty() && ask(note, makes_no_updates);
      case Deed::turn: return true;
      case Deed::end: return false;
    }
    return false;
  }

  /// A write that other threads meet too is a race as written, so the schedule is not what orders it.
  const Note* find_write_kept_within_threads() const {
    std::map<const Note*, bool> races;
    for (const auto& [address, place] : places_) {
      if (place.write != nullptr && place.has_items) races[place.write] |= place.has_threads;
    }
    const auto kept = std::ranges::find_if(races, [](const auto& write) { return !write.second; });
    return kept != races.end() ? kept->first : nullptr;
  }

 private:
  struct Place {
    std::uint64_t item;
    const Note* write;
    unsigned thread;
    bool has_items = false, has_threads = false;  // more than one
  };
  struct Bytes {
    std::uint64_t begin, end;
  };

  /// An access is known by its start, and a copy by each of its first words.
  static void for_each_key(std::uint64_t address, std::uint64_t size, const auto& visit) {
    const std::uint64_t span = size <= sizeof(double) ? 1 : std::min(size, most_bytes_of_copy);
    for (std::uint64_t offset = 0; size != 0 && offset < span; offset += word_bytes) visit(address + offset);
  }

  void touch(std::uint64_t address, std::uint64_t size, const Note* write) {
    for_each_key(address, size, [&](std::uint64_t key) {
      Place& place = places_.try_emplace(key, Place{item_, write, thread_}).first->second;
      place.has_items |= place.item != item_;
      place.has_threads |= place.thread != thread_;
      if (place.write == nullptr) place.write = write;
      steps_ -= key != address ? 1 : 0;
    });
  }

  void remember_own(std::uint64_t begin, std::uint64_t end) {
    if (own_writes_.size() < most_writes_of_iteration) return own_writes_.push_back({begin, end});
    own_writes_.back() = {std::min(begin, own_writes_.back().begin), std::max(end, own_writes_.back().end)};
  }

  /// Writes are left out, so what follows one could steer an iteration astray, and those after it too.
  bool is_current(std::uint64_t address, std::uint64_t size) {
    bool was_written = false;
    for_each_key(address, size, [&](std::uint64_t key) {
      const auto place = places_.find(key);
      if (place == places_.end() || place->second.write == nullptr) return;
      was_written = true;
      if (place->second.item != item_) steps_ = 0;
    });
    if (was_written) touch(address, size, nullptr);
    return !was_written && std::ranges::none_of(own_writes_, [&](const Bytes& written) {
      return written.begin < address + size && address < written.end;
    });
  }

  bool ask(const Note& note, bool (*question)(const char* facts, std::string_view name)) {
    const auto [answer, is_new] = answers_.try_emplace(&note);
    if (is_new) answer->second = enter_runtime([&] { return question(loop_.unit->facts, note.name); });
    return answer->second;
  }

  const Loop& loop_;
  std::pmr::monotonic_buffer_resource room_;
  std::pmr::unordered_map<std::uint64_t, Place> places_{&room_};
  std::map<const Note*, bool> answers_;
  std::vector<Bytes> own_writes_;
  std::uint64_t item_ = 0;
  unsigned thread_ = 0;
  std::int64_t steps_ = 0;
  bool has_called_ = false;
  std::uint64_t runs_with_calls_ = 0;
  Stopwatch watch_;
};

}  // namespace

std::string find_sharing_by_dry_run(const Loop& loop, abi::openmp::Closure& closure,
                                    const Iterations& iterations, unsigned threads) {
  const std::uint64_t count = iterations.count, chunk = iterations.chunk;
  if (loop.schedule == Schedule::any) threads = 1;
  DryRun dry_run(loop);
  for (std::uint64_t thread = 0; thread < threads; ++thread) {
    dry_run.begin_thread(thread);
    const auto start_of = [&](std::uint64_t part) {
      return part * (count / threads) + std::min(part, count % threads);
    };
    const bool is_cyclic = loop.schedule == Schedule::cyclic;
    const std::uint64_t end = is_cyclic ? count : start_of(thread + 1);
    for (std::uint64_t next = is_cyclic ? thread * chunk : start_of(thread);
         next < end && dry_run.run(next, next / chunk, closure);) {
      if (++next % chunk == 0 && is_cyclic) next += (threads - 1) * chunk;
    }
  }
  const Note* write = dry_run.find_write_kept_within_threads();
  if (write == nullptr) return "";
  return abi::openmp::shared_by_schedule + (*write->place != 0 ? ", at " + std::string(write->place) : "") +
         abi::openmp::remedy_for_sharing;
}

}  // namespace ferry::runtime::openmp

bool ferry_openmp_note(void* dry_run, const ferry::abi::openmp::Note* note, std::uint64_t address,
                       std::uint64_t size) noexcept {
  return static_cast<ferry::runtime::openmp::DryRun*>(dry_run)->hear(*note, address, size);
}
