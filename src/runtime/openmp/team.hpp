// The threads of a parallel region. They meet before a loop, and thread 0 launches it for all.
//
// OpenMP has no barrier there, and a program may have one thread wait for what another does later. So any
// thread can call a meeting off, and does when it has waited too long. All then run the loop as written.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <span>

#include "base/threads/sharing.hpp"
#include "format/openmp.hpp"

namespace ferry::runtime::openmp {

class Team;

/// A thread in a region.
struct Member {
  Member* outer;  // the same thread, in the enclosing region
  const abi::openmp::Unit* unit;
  Team* team;  // null if it runs the region alone
  Member* next;
  abi::openmp::Closure* closure;  // at a meeting
  std::int64_t answer;            // the same
  int number;                     // or if it is alone, how many threads it stands for
  std::int16_t level;
  std::uint16_t float_modes;         // at a meeting
  std::uint64_t meetings : 59;       // that it has come to
  bool has_joined : 1;               // the team's list, which a region that never meets need not write
  bool is_announced : 1;             // to libomp, if it is alone
  std::uint64_t near_host_loop : 3;  // counts down from a loop that needed its threads
};

/// It begins as zeros.
class Team {
 public:
  /// Only thread 0 can tell the first two apart.
  enum class Outcome { held, called_off, timed_out };

  /// Thread 0 calls `lead` with the members in their order, while the others help the CPU device or wait.
  Outcome meet(Member& member, const std::function<void(std::span<Member* const>)>& lead);
  /// For a thread that will not wait.
  void call_off(Member& member);

  /// OpenMP gives a region's static loops of one length the same ranges, so a loop that sees its threads
  /// tells the program about later ones. Only thread 0 calls these.
  void reveal_ranges(std::uint64_t iterations);
  bool has_revealed_ranges(std::uint64_t iterations) const;

 private:
  void join(Member& member);
  bool arrive(std::uint64_t meeting);
  bool try_to_call_off(std::uint64_t meeting, unsigned size);
  Outcome wait(const Member& member, std::uint64_t meeting, const auto& is_over);
  void announce();

  alignas(64) std::atomic<std::uint64_t> state_;  // the open meeting's number, and how many have arrived
  alignas(64) std::atomic<std::uint32_t> news_;   // sleepers wait for this to change
  std::atomic<std::uint32_t> sleepers_;
  std::atomic<Volunteers*> volunteers_;
  alignas(64) std::atomic<Member*> members_;
  std::atomic<unsigned> size_;
  alignas(64) std::array<std::uint64_t, 7> revealed_lengths_;  // once it is full, every length counts
  std::size_t revealed_count_;
};

/// For a region that runs alone. If the work shares items among the CPU's threads, they are libomp's: those
/// spin for a long time after any region, and would take the cores from ferry's own.
void lend_idle_team(const abi::openmp::Unit& unit, const std::function<void()>& work);

static_assert(sizeof(Team) <= abi::openmp::team_bytes && sizeof(Member) <= abi::openmp::member_bytes);

}  // namespace ferry::runtime::openmp
