#include "runtime/openmp/team.hpp"

#include <dlfcn.h>
#include <immintrin.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <vector>

#include "base/stopwatch.hpp"
#include "base/threads/cores.hpp"

namespace ferry::runtime::openmp {
namespace {

constexpr int arrival_bits = 20;
constexpr double spinning_seconds = 100e-6;
constexpr double yielding_seconds = 2e-3;
constexpr double patience_seconds = 2;
constexpr timespec nap{0, 100'000'000};

std::uint64_t opening_of(std::uint64_t meeting) { return meeting << arrival_bits; }

/// std::atomic cannot wait for a limited time.
void futex(std::atomic<std::uint32_t>& word, int operation, std::uint32_t value, const timespec* limit) {
  syscall(SYS_futex, &word, operation, value, limit);
}

/// A region that only helps with one launch.
struct Errand {
  Volunteers& volunteers;
  const std::function<void()>& own_share;
  int threads;

  static void run(const int* /*global_number*/, const int* number, const Errand* errand) noexcept {
    if (*number == 0) return errand->own_share();
    std::uint64_t seen = 0;
    if (*number < errand->threads) errand->volunteers.help(*number, seen);
  }
};

}  // namespace

void Team::join(Member& member) {
  member.has_joined = true;
  size_.store(member.unit->get_num_threads(), std::memory_order_relaxed);
  member.next = members_.exchange(&member);
}

void Team::announce() {
  if (sleepers_ == 0) return;
  ++news_;
  futex(news_, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr);
}

bool Team::arrive(std::uint64_t meeting) {
  for (std::uint64_t state = state_; state < opening_of(meeting + 1);) {
    if (!state_.compare_exchange_weak(state, state + 1)) continue;
    if (state + 1 == opening_of(meeting) + size_) announce();
    return true;
  }
  return false;
}

/// It is too late once all have arrived.
bool Team::try_to_call_off(std::uint64_t meeting, unsigned size) {
  for (std::uint64_t state = state_; state < opening_of(meeting) + size;) {
    if (!state_.compare_exchange_weak(state, opening_of(meeting + 1))) continue;
    announce();
    return true;
  }
  return false;
}

void Team::call_off(Member& member) { try_to_call_off(member.meetings++, member.unit->get_num_threads()); }

void Team::reveal_ranges(std::uint64_t iterations) {
  if (!has_revealed_ranges(iterations)) revealed_lengths_[revealed_count_++] = iterations;
}

bool Team::has_revealed_ranges(std::uint64_t iterations) const {
  return revealed_count_ == revealed_lengths_.size() ||
         std::ranges::count(revealed_lengths_, iterations) != 0;
}

Team::Outcome Team::wait(const Member& member, std::uint64_t meeting, const auto& is_over) {
  const bool is_crowded = size_ > cpu_threads();
  std::uint64_t helped = 0;
  const Stopwatch since_arrival;
  for (Stopwatch idle; !is_over();) {
    Volunteers* volunteers = volunteers_;
    if (volunteers != nullptr && volunteers->help(member.number, helped)) idle = {};
    const double seconds = idle.seconds();
    if (seconds < spinning_seconds && !is_crowded) {
      _mm_pause();
    } else if (seconds < (is_crowded ? spinning_seconds : yielding_seconds)) {
      sched_yield();
    } else {
      if (since_arrival.seconds() > patience_seconds && try_to_call_off(meeting, size_))
        return Outcome::timed_out;
      ++sleepers_;
      const std::uint32_t news = news_;
      volunteers = volunteers_;
      if (!is_over() && (volunteers == nullptr || !volunteers->has_work(helped)))
        futex(news_, FUTEX_WAIT_PRIVATE, news, &nap);
      --sleepers_;
    }
  }
  return Outcome::held;
}

Team::Outcome Team::meet(Member& member, const std::function<void(std::span<Member* const>)>& lead) {
  if (!member.has_joined) join(member);
  const std::uint64_t meeting = member.meetings++;
  const std::uint64_t awaited = member.number == 0 ? opening_of(meeting) + size_ : opening_of(meeting + 1);
  if (!arrive(meeting)) return Outcome::called_off;
  if (wait(member, meeting, [&] { return state_ >= awaited; }) == Outcome::timed_out)
    return Outcome::timed_out;
  if (member.number != 0) return Outcome::held;
  if (state_ != awaited) return Outcome::called_off;

  std::vector<Member*> members(size_);
  for (Member* each = members_; each != nullptr; each = each->next) members[each->number] = each;
  Volunteers& volunteers = Volunteers::of_this_thread(size_);
  volunteers_ = &volunteers;
  volunteers.lead([&] { lead(members); }, [this](const auto& own_share) { announce(), own_share(); }, false);
  state_ = opening_of(meeting + 1);
  announce();
  return Outcome::held;
}

void lend_idle_team(const abi::openmp::Unit& unit, const std::function<void()>& work) {
  using Fork = void (*)(const void* location, int count, decltype(&Errand::run) region, ...);
  static const auto fork = reinterpret_cast<Fork>(dlsym(RTLD_DEFAULT, "__kmpc_fork_call"));
  const int threads = unit.get_max_threads();
  if (fork == nullptr || threads == 1) return work();
  Volunteers& volunteers = Volunteers::of_this_thread(threads);
  const auto rouse = [&](const std::function<void()>& own_share) {
    const Errand errand{volunteers, own_share, threads};
    fork(unit.location, 1, Errand::run, &errand);
  };
  volunteers.lead(work, std::ref(rouse), true);
}

}  // namespace ferry::runtime::openmp
