// What a file compiled with `--offload` tells the runtime of its OpenMP code, and the calls that it makes.
// Users' object files hold these layouts, so a change needs a new format number and a reader for the old one.
#pragma once

#include <cstdint>

#include "ferry/loop.hpp"

namespace ferry::abi::openmp {

inline constexpr std::uint64_t format = 2;

/// A file's *facts* say what each of its functions does that an item must not. They are text, with a line
/// for each function that the file defines or calls:
///
///     MARKS <tab> NAME <tab> HAZARD <tab> CALLEES
///
/// A callee is a line's number from 0, and is followed by `repeated` or a space. A call through a pointer has
/// a pretended callee, named for its type, which calls each function of that type whose address is taken.
///
/// A line whose name begins with `restraint` says that some code writes no shared memory. It holds if it and
/// its callees are defined. If that of a loop's body holds, the loop's chunks do not matter.
namespace mark {
inline constexpr char restraint = '#';
inline constexpr char defined = 'd';
inline constexpr char local = 'l';
inline constexpr char observes = 'o';  // it reads what another thread may be changing
inline constexpr char updates = 'u';   // it makes an atomic update, which no restraint counts
inline constexpr char by_range = 'r';  // it updates shared memory at a quotient of a parameter
inline constexpr char repeated = '!';  // the call is in a loop that has no counter to end it
}  // namespace mark

/// libferry does not link libomp, so each file brings the functions that the runtime needs.
struct Unit {
  std::uint64_t format;
  const char* facts;
  const void* location;  // an ident_t
  int (*global_thread_num)(const void* location);
  void (*serialized_parallel)(const void* location, int thread);
  void (*end_serialized_parallel)(const void* location, int thread);
  int (*get_thread_num)();
  int (*get_num_threads)();
  int (*get_max_threads)();
  int (*get_thread_limit)();
  int (*get_level)();
};

/// Which thread an iteration belongs to.
enum class Schedule : std::uint64_t {
  even,    // static: each has one range, and the first `count % threads` have one iteration more
  cyclic,  // static with a chunk size
  any,
};

/// Which iterations item j runs, in terms of the Closure's fields. It runs none from `limit` on.
enum class Shape : std::uint64_t {
  single,   // j
  stripes,  // j, j + length, j + 2 * length ...
  blocks,   // `length` of them, from j * length
  shares,   // the same within the range of thread j / blocks_in_share, under the even schedule
};

/// An item may run one turn each of so many inner loops.
inline constexpr unsigned inner_levels = 2;

/// An item that has reductions leaves a *partial result* in this table. Item j of a Loop's `merge`, whose
/// context this is, combines those at j, j + groups ... into its one column. Under trait::by_thread they are
/// those of neighbouring items, in order.
struct Partials {
  char* table;
  std::uint64_t groups;
  std::uint64_t width;  // of a group
};

/// How a body's context begins. The runtime fills this in. After it come the values that the loop takes from
/// its thread: first its own, and then those that must be the same in all threads.
struct Closure {
  std::uint64_t limit;
  std::uint64_t length;
  std::uint64_t blocks_in_share;
  std::uint64_t share;          // the iterations of one thread, or of one stripe
  std::uint64_t longer_shares;  // so many have one more
  std::uint64_t zero;           // hides a computation that is too long for a range's formula
  Partials partials;
  std::uint64_t inner[inner_levels];  // the turns of the inner loops
};

/// The bytes that one instruction touches in a nest of loops.
struct Access {
  struct Axis {
    std::int64_t stride;
    std::int64_t turns;
  };

  std::int64_t address;  // in the first turn of every loop
  std::int64_t size;     // of what one item touches, in the loops that it runs whole
  enum Kind : std::int64_t { read, write, fixed } kind;  // `fixed` reads what nothing may write
  std::int64_t outer_stride;
  std::uint64_t object;  // the pointer that the address is computed from
  /// Numbers an unknown offset, which is the same in all turns of an iteration. Only the object is known of
  /// an access with `any_shift`.
  std::int64_t shift;
  Axis inner[inner_levels];

  static constexpr std::int64_t no_shift = 0, any_shift = -1;
};

inline constexpr unsigned most_accesses = 256;
inline constexpr unsigned most_phases = 4;

/// The loop again, with an iteration for each turn of its inner loops. That is right only if no two turns in
/// one iteration touch the same bytes, which the addresses decide.
struct Nest {
  detail::Body body;
  /// Sets the closure's `inner`, and lists the accesses. Returns their number, or 0 if the nest is unfit.
  std::uint64_t (*survey)(Closure* closure, Access* accesses);
};

/// What an iteration is about to do in a *dry run*, which leaves its writes to shared memory out.
enum class Deed : std::uint64_t {
  read,
  use,  // a read that really happens, since it steers the iteration
  write,
  flag,          // a write of the same value in every iteration
  write_within,  // by a call, unless the named restraint holds. If the size is 1, the address stands for
                 // where.
  call,          // of the named function, which really happens
  turn,          // of an inner loop
  end,
};

struct Note {
  Deed deed;
  const char* name;   // or null
  const char* place;  // FILE:LINE of a write, or empty
};

inline constexpr const char* shared_by_schedule =
    "iterations share data, and rely on the schedule to give them to one thread";
inline constexpr const char* remedy_for_sharing = "; use a reduction or `atomic`, or loop over the shares";
inline constexpr const char* shared_by_chunk_size =
    "its chunk size tells which iterations a thread gets, and they may share data; drop the chunk size, or "
    "use schedule(dynamic)";

namespace trait {
inline constexpr std::uint64_t among_teams = 1;  // `distribute`
inline constexpr std::uint64_t keeps_last = 2;   // the last iteration's thread goes on with its variables
inline constexpr std::uint64_t is_light = 4;     // an iteration has no loop or call
inline constexpr std::uint64_t by_thread = 8;    // a partial result belongs to its iterations' thread
inline constexpr std::uint64_t has_dry_run = 16;
inline constexpr std::uint64_t has_blocks = 32;
inline constexpr std::uint64_t may_share = 64;     // the form of its writes does not keep iterations apart
inline constexpr std::uint64_t keeps_place = 128;  // a thread is left with a number made from the index
}  // namespace trait

/// A worksharing loop.
struct Loop {
  const Unit* unit;
  const char* place;     // FILE:LINE
  const char* obstacle;  // why it must run as written; or else null, and the rest is set
  const char* name;      // of the body, in the facts
  detail::Body body;
  /// Adds partial results, in order, to the variables of the closure's thread, and destroys them.
  void (*fold)(Closure* closure, char* partials, std::uint64_t count);
  detail::Body merge;  // null unless partial results are small and plain
  Nest nest;           // or nulls
  /// Failing that, each of the inner loops side by side may be a nest, and run after the one before.
  const Nest* phases;
  std::uint64_t phase_count;
  Schedule schedule;
  Shape shape;
  std::uint64_t traits;
  std::uint64_t common_begin, common_end;  // in the closure
  std::uint64_t partial_alignment;
  void* state;  // the runtime's
  /// Only under trait::has_dry_run. It calls ferry_openmp_note with its last argument.
  void (*dry_run)(std::uint64_t iteration, Closure* closure, void* listener);
  /// Only under trait::has_blocks. The body again with Shape::blocks, in which a CPU reads memory in order.
  detail::Body blocks;

  bool has_any(std::uint64_t wanted) const { return (traits & wanted) != 0; }
};

/// Room on a thread's stack, for the runtime's use while the thread is in a region. A team's is zeroed.
inline constexpr unsigned team_bytes = 256;
inline constexpr unsigned member_bytes = 64;
inline constexpr unsigned team_alignment = 64;

inline constexpr std::int64_t as_written = -1;

/// For a region with no clause that libomp holds. If it runs alone, libomp does not hear of it, and it gets
/// this as its thread's number.
inline constexpr int unannounced = -1;

}  // namespace ferry::abi::openmp

extern "C" {

/// Each file calls these when it is loaded and unloaded.
void ferry_register_facts(const char* facts);
void ferry_unregister_facts(const char* facts);

/// Before the program reads a clock, which must not stop while a device is still at a loop.
void ferry_await_loops() noexcept;

/// Before a region. True if the caller is to run it without a team, and then call ferry_openmp_leave.
/// `loops` ends with null, and is empty if the region needs its team. `threads` is a clause's value, 0 or
/// `unannounced`.
bool ferry_openmp_go_alone(const ferry::abi::openmp::Unit* unit, void* member,
                           ferry::abi::openmp::Loop* const* loops, int threads) noexcept;
/// Each thread of a team calls these around the region's code.
void ferry_openmp_join(const ferry::abi::openmp::Unit* unit, void* member, void* team) noexcept;
void ferry_openmp_leave(void* member) noexcept;

/// Returns whether the iteration is to go on.
bool ferry_openmp_note(void* listener, const ferry::abi::openmp::Note* note, std::uint64_t address,
                       std::uint64_t size) noexcept;

/// Each thread calls this before the loop. Unless the result is `as_written`, the loop has run, apart from
/// the iterations from that number on, which are left to this thread, or under Schedule::any to the team.
std::int64_t ferry_openmp_loop(ferry::abi::openmp::Loop* loop, ferry::abi::openmp::Closure* closure,
                               std::uint64_t count, std::int64_t chunk, std::uint64_t partial_bytes) noexcept;
}
