// The calls that `--offload` puts into OpenMP code, and the decision whether a loop runs as written.
#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>
#include <xmmintrin.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <cstring>
#include <forward_list>
#include <mutex>

#include "base/threads/entry.hpp"
#include "ferry/error.hpp"
#include "ferry/offload.hpp"
#include "runtime/offload/offload.hpp"
#include "runtime/openmp/dry_run.hpp"
#include "runtime/openmp/facts.hpp"
#include "runtime/openmp/gain.hpp"
#include "runtime/openmp/launch.hpp"
#include "runtime/openmp/team.hpp"

namespace ferry::runtime::openmp {
namespace {

using abi::openmp::as_written;
using abi::openmp::Closure;
using abi::openmp::Loop;
using abi::openmp::Unit;
namespace trait = abi::openmp::trait;

constexpr std::uint64_t most_iterations = std::uint64_t{1} << 56;
constexpr unsigned loops_in_pipeline = 4;
constexpr unsigned most_failed_meetings = 2;
constexpr const char* late_threads = "its threads do not reach it together; put a barrier before it";
constexpr const char* different_values =
    "its threads give it different values, such as their numbers or scratch of their own; declare those "
    "inside the loop";
constexpr const char* revealed_ranges =
    "its iterations may share data, and an earlier loop of its length may have told which of them a thread "
    "gets; give it a parallel region of its own, or schedule(dynamic)";

thread_local Member* current = nullptr;

/// What the process has learnt of a loop.
struct Verdict {
  std::atomic<std::uint64_t> generation = 0;  // of the facts
  std::atomic<const char*> hazard = nullptr;
  std::atomic<bool> ignores_chunks = false;
  std::atomic<unsigned> failed_meetings = 0;  // in a row
  std::atomic<const char*> last_failure = nullptr;
  std::atomic<const char*> sharing = nullptr;  // that a dry run found
  std::atomic<std::uint64_t> launches = 0;     // of a loop that has a dry run
  std::atomic<std::uint64_t> longest_dry_run = 0;
  Gain gain;

  /// In the launches whose number is a power of 8, since the data may change.
  bool is_dry_run_due() const {
    const std::uint64_t next = launches + 1;
    return std::has_single_bit(next) && std::countr_zero(next) % 3 == 0;
  }
  const char* why_as_written() const {
    return hazard != nullptr                         ? hazard.load()
           : sharing != nullptr                      ? sharing.load()
           : failed_meetings >= most_failed_meetings ? last_failure.load()
                                                     : nullptr;
  }
  void note_failure(const char* reason) {
    last_failure = reason;
    ++failed_meetings;
  }
};

/// Verdicts and their texts last as long as the process, since any thread may be reading them.
template <class T>
T& keep(auto&&... arguments) {
  static auto& all = *new std::forward_list<T>;
  static std::mutex mutex;
  const InsideRuntime inside;
  const std::scoped_lock lock(mutex);
  return all.emplace_front(arguments...);
}

Verdict& verdict_on(Loop& loop) {
  const std::atomic_ref state(loop.state);
  if (void* none = nullptr; state.load() == nullptr) state.compare_exchange_strong(none, &keep<Verdict>());
  return *static_cast<Verdict*>(state.load());
}

/// Other threads than the region's first must not call this, which may need the dynamic linker's lock.
const char* why_as_written(Loop& loop) {
  Verdict& verdict = verdict_on(loop);
  if (const std::uint64_t generation = facts_generation(); verdict.generation != generation) {
    std::string hazard = enter_runtime([&] { return find_hazard(loop.unit->facts, loop.name); });
    if (hazard.empty() && loop.schedule == abi::openmp::Schedule::even)
      hazard = enter_runtime([&] { return find_sharing_in_calls(loop.unit->facts, loop.name); });
    verdict.hazard = hazard.empty() ? nullptr : keep<std::string>(hazard).c_str();
    verdict.ignores_chunks = enter_runtime([&] { return ignores_chunks(loop.unit->facts, loop.name); });
    verdict.generation = generation;
  }
  return verdict.why_as_written();
}

unsigned threads_of(std::span<Member* const> members) {
  return members[0]->team != nullptr ? members.size() : members[0]->number;
}

bool is_run_time_schedule_cyclic() {
  constexpr int static_kind = 1, monotonic = INT_MIN;
  static const auto get = reinterpret_cast<void (*)(int*, int*)>(dlsym(RTLD_DEFAULT, "omp_get_schedule"));
  int kind = 0, chunk = 0;
  if (get != nullptr) get(&kind, &chunk);
  return (kind & ~monotonic) == static_kind && chunk > 0;
}

/// Why it must run as written, if it may share data and the program may know which iterations a thread gets.
const char* find_known_ranges(const Team* team, const Loop& loop, std::uint64_t iterations) {
  if (!loop.has_any(trait::may_share)) return nullptr;
  if (loop.schedule == abi::openmp::Schedule::any && is_run_time_schedule_cyclic())
    return abi::openmp::shared_by_chunk_size;
  return team != nullptr && team->has_revealed_ranges(iterations) ? revealed_ranges : nullptr;
}

const char* find_sharing(std::span<Member* const> members, Loop& loop, const Iterations& iterations) {
  Verdict& verdict = verdict_on(loop);
  const bool is_due = verdict.is_dry_run_due() || iterations.count / 2 > verdict.longest_dry_run;
  verdict.launches.store(verdict.launches + 1, std::memory_order_relaxed);
  if (!is_due) return nullptr;
  verdict.longest_dry_run = std::max(verdict.longest_dry_run.load(), iterations.count);
  const std::string reason =
      find_sharing_by_dry_run(loop, *members[0]->closure, iterations, threads_of(members));
  return reason.empty() ? nullptr : verdict.sharing = keep<std::string>(reason).c_str();
}

/// Returns why the loop has not run, or sets each member's answer.
const char* run_for(std::span<Member* const> members, Loop& loop, Iterations iterations) {
  if (verdict_on(loop).ignores_chunks) iterations.chunk = 1;
  std::vector<Closure*> closures;
  closures.reserve(members.size());
  const auto common_part = [&](const Member* member) {
    return reinterpret_cast<char*>(member->closure) + loop.common_begin;
  };
  for (const Member* member : members) {
    if (std::memcmp(common_part(member), common_part(members[0]), loop.common_end - loop.common_begin) != 0)
      return different_values;
    if (member->float_modes != members[0]->float_modes)
      return "its threads have different floating-point modes";
    closures.push_back(member->closure);
  }
  const char* reason = find_known_ranges(members[0]->team, loop, iterations.count);
  if (reason == nullptr && loop.has_any(trait::has_dry_run)) reason = find_sharing(members, loop, iterations);
  if (reason != nullptr) return reason;
  Gain& gain = verdict_on(loop).gain;
  const std::optional<Launched> launched =
      launch(loop, closures, iterations, gain.is_sample(iterations.count) ? runs_for_sample : 1);
  if (!launched)
    return "its partial results would take more than 1 GB; use a reduction, or a larger chunk size";
  gain.note_launch(
      loop,
      {iterations.count, threads_of(members), members[0]->team != nullptr, members[0]->near_host_loop != 0},
      launched->items);
  const bool is_for_any = loop.schedule == abi::openmp::Schedule::any;
  for (Member* member : members)
    member->answer = static_cast<std::int64_t>(is_for_any ? launched->done : iterations.count);
  members[last_thread(loop, members.size(), iterations)]->answer = static_cast<std::int64_t>(launched->done);
  return nullptr;
}

/// Returns why the loop runs as written, to one thread of the team.
const char* run_in_team(Member& member, Loop& loop, const Iterations& iterations) {
  Verdict& verdict = verdict_on(loop);
  if (const char* reason = member.number == 0 ? why_as_written(loop) : verdict.why_as_written()) {
    member.near_host_loop = loops_in_pipeline;
    member.team->call_off(member);
    return member.number == 0 ? reason : nullptr;
  }
  if (member.near_host_loop != 0) --member.near_host_loop;
  if (verdict.gain.leaves_to_team(iterations.count)) {
    verdict.gain.note_run_by_team(iterations.count, member.number == 0);
    member.team->call_off(member);
    return nullptr;
  }
  const char* reason = nullptr;
  const auto lead = [&](std::span<Member* const> members) { reason = run_for(members, loop, iterations); };
  const Team::Outcome outcome = member.team->meet(member, std::ref(lead));
  if (outcome == Team::Outcome::timed_out) reason = late_threads;
  if (reason != nullptr) {
    verdict.note_failure(reason);
  } else if (outcome == Team::Outcome::held && member.number == 0 && verdict.failed_meetings != 0) {
    verdict.failed_meetings = 0;
  }
  return reason;
}

/// A team of one runs the iterations in order, and a program may rely on it.
const char* why_one_thread(const Unit& unit) {
  return unit.get_level() == 1 && std::min(unit.get_max_threads(), unit.get_thread_limit()) == 1
             ? "OpenMP has one thread, and a program may rely on that; set OMP_NUM_THREADS to 2 or more"
             : nullptr;
}

std::int64_t run_loop(Loop& loop, Closure* closure, const Iterations& iterations) {
  Gain::end_any_trial();
  const Unit& unit = *loop.unit;
  if (unit.format != abi::openmp::format || iterations.count == 0) return as_written;
  Member* member = current != nullptr && current->level == unit.get_level() ? current : nullptr;
  const bool is_alone = member != nullptr && member->team == nullptr;
  const char* reason = nullptr;
  std::int64_t answer = as_written;
  if (!is_alone && loop.has_any(trait::among_teams)) {
    reason = why_as_written(loop);
    if (reason == nullptr) reason = "its `teams` region does more than run loops, or has one team";
  } else if (!is_alone && unit.get_num_threads() == 1) {
    reason = why_one_thread(unit);
  } else if (member == nullptr || loop.obstacle != nullptr || iterations.count > most_iterations) {
    if (member != nullptr) member->near_host_loop = loops_in_pipeline;
    if (unit.get_thread_num() != 0) return as_written;
    reason = loop.obstacle != nullptr ? loop.obstacle
             : member == nullptr      ? "its parallel region was not compiled with --offload"
                                      : "it has more than 2^56 iterations";
  } else if (is_alone && verdict_on(loop).gain.leaves_to_one_thread(iterations.count)) {
    verdict_on(loop).gain.note_run_by_one_thread();
  } else {
    member->closure = closure;
    member->answer = as_written;
    member->float_modes = _mm_getcsr() & ~_MM_EXCEPT_MASK;
    const auto run_alone = [&] { reason = run_for({&member, 1}, loop, iterations); };
    if (is_alone) lend_idle_team(unit, std::ref(run_alone));
    if (!is_alone) reason = run_in_team(*member, loop, iterations);
    answer = reason == nullptr ? member->answer : as_written;
  }
  const bool sees_threads = reason != nullptr || loop.has_any(trait::keeps_place);
  if (sees_threads && member != nullptr && !is_alone && member->number == 0)
    member->team->reveal_ranges(iterations.count);
  if (reason != nullptr) detail::stay_on_host(loop.place, reason);
  return answer;
}

bool may_go_alone(const Unit& unit, Loop* const* loops, int threads) {
  if (unit.format != abi::openmp::format || *loops == nullptr) return false;
  const int level = unit.get_level();
  if (level != 0 && (current == nullptr || current->team != nullptr || current->level != level)) return false;
  if (threads == 1 || unit.get_thread_limit() == 1) return false;
  for (; *loops != nullptr; ++loops) {
    // A loop that fails its first dry run should find its threads there.
    if (why_as_written(**loops) != nullptr || verdict_on(**loops).gain.wants_team() ||
        find_known_ranges(nullptr, **loops, 0) != nullptr ||
        ((*loops)->has_any(trait::has_dry_run) && verdict_on(**loops).launches == 0))
      return false;
  }
  return true;
}

/// No exception may leave a region, and other threads may still be in it.
auto or_exit(const auto& work) noexcept {
  try {
    return work();
  } catch (const Error& error) {
    fmt::print(stderr, "ferry: {}\n", error.what());
    std::fflush(nullptr);
    _exit(static_cast<int>(error.cause()));
  }
}

}  // namespace
}  // namespace ferry::runtime::openmp

namespace openmp = ferry::runtime::openmp;

void ferry_register_facts(const char* facts) {
  const ferry::runtime::InsideRuntime inside;
  openmp::add_facts(facts);
}

void ferry_unregister_facts(const char* facts) {
  if (!ferry::runtime::can_enter_runtime()) return;
  const ferry::runtime::InsideRuntime inside;
  openmp::remove_facts(facts);
}

void ferry_await_loops() noexcept { openmp::or_exit(ferry::runtime::await_offloaded); }

bool ferry_openmp_go_alone(const openmp::Unit* unit, void* member, openmp::Loop* const* loops,
                           int threads) noexcept {
  const bool is_announced = threads != ferry::abi::openmp::unannounced;
  const int stands_for = is_announced && threads != 0 ? threads : unit->get_max_threads();
  if (!openmp::or_exit([&] { return openmp::may_go_alone(*unit, loops, stands_for); })) return false;
  // libomp then treats this thread as a team, and forgets the clauses that it was given for the region.
  if (is_announced) unit->serialized_parallel(unit->location, unit->global_thread_num(unit->location));
  openmp::current = new (member) openmp::Member{.outer = openmp::current,
                                                .unit = unit,
                                                .number = stands_for,
                                                .level = static_cast<std::int16_t>(unit->get_level()),
                                                .is_announced = is_announced};
  return true;
}

void ferry_openmp_join(const openmp::Unit* unit, void* member, void* team) noexcept {
  openmp::current = new (member) openmp::Member{.outer = openmp::current,
                                                .unit = unit,
                                                .team = static_cast<openmp::Team*>(team),
                                                .number = unit->get_thread_num(),
                                                .level = static_cast<std::int16_t>(unit->get_level())};
}

void ferry_openmp_leave(void* member) noexcept {
  openmp::Gain::end_any_trial();
  const auto& leaving = *static_cast<openmp::Member*>(member);
  openmp::current = leaving.outer;
  const openmp::Unit& unit = *leaving.unit;
  if (leaving.team == nullptr && leaving.is_announced)
    unit.end_serialized_parallel(unit.location, unit.global_thread_num(unit.location));
}

std::int64_t ferry_openmp_loop(openmp::Loop* loop, openmp::Closure* closure, std::uint64_t count,
                               std::int64_t chunk, std::uint64_t partial_bytes) noexcept {
  return openmp::or_exit([&] {
    return openmp::run_loop(
        *loop, closure, {count, static_cast<std::uint64_t>(std::max<std::int64_t>(chunk, 1)), partial_bytes});
  });
}
