#include "runtime/gpu/transaction/stops.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/needs_cpu.hpp"
#include "base/process/host_memory.hpp"
#include "format/lacks.hpp"
#include "runtime/code/registry.hpp"

namespace ferry::runtime {
namespace {

using abi::Stop;
using abi::StopReason;

constexpr unsigned most_patience = 6;  // so about four seconds for the last wait, and as much for the others

}  // namespace

StoppedRound::StoppedRound(Workspace& workspace, const abi::Kernel& kernel, const abi::Outcome& outcome,
                           std::uint64_t threads)
    : workspace_(workspace), kernel_(kernel), outcome_(outcome), threads_(threads), stops_(abi::stop_slots) {
  Buffer& table = workspace.scratch().stops;
  workspace.memory.download(stops_.data(), table.address(), stops_.size() * sizeof(Stop));
  table.zeroed(stops_.size() * sizeof(Stop));
  std::erase_if(stops_, [](const Stop& stop) { return stop.claimed == 0; });
  std::ranges::sort(stops_, std::greater(), &Stop::inverted_item);
}

const Stop* StoppedRound::first_of(StopReason reason) const {
  const auto found = std::ranges::find(stops_, reason, &Stop::reason);
  return found != stops_.end() ? &*found : nullptr;
}

std::vector<Stop> StoppedRound::all_of(StopReason reason) const {
  std::vector<Stop> found;
  std::ranges::copy_if(stops_, std::back_inserter(found),
                       [&](const Stop& stop) { return stop.reason == reason; });
  return found;
}

abi::Site StoppedRound::site_of(const Stop& stop) const {
  return stop.site < kernel_.sites.size() ? kernel_.sites[stop.site] : abi::Site();
}

template <class Failure>
void StoppedRound::fail(const Stop& stop, const std::string& what, Cause cause) const {
  const std::string line = site_of(stop).line;
  throw Failure(cause,
                fmt::format("{}{}item {} {}", line, line.empty() ? "" : ": ", ~stop.inverted_item, what),
                ~stop.inverted_item);
}

std::optional<Raised> StoppedRound::find_failure(LaunchMemory& memory) const {
  for (const Stop& stop : stops_) {
    const std::size_t item = ~stop.inverted_item;
    if (stop.reason == StopReason::raised) return Raised{item, site_of(stop).line};
    if (const abi::Site site = site_of(stop); stop.reason == StopReason::refused && site.refusal.empty()) {
      throw NeedsCpu(
          Cause::code,
          fmt::format("{}{}a GPU cannot {}, or run on the cpu device", site.line,
                      site.line.empty() ? "" : ": ", abi::describe(static_cast<abi::Lack>(stop.address))),
          item);
    }
    if (stop.reason == StopReason::refused) throw NeedsCpu(Cause::code, site_of(stop).refusal, item);
    if (stop.reason == StopReason::bad_division)
      fail<Error>(stop, "divides an integer by zero, or the lowest integer by -1");
    if (stop.reason == StopReason::read_only_page && !memory.allow_stores(stop.address))
      fail<Error>(stop, fmt::format("writes to the read-only address {:#x}", stop.address));
    if (stop.reason == StopReason::misaligned && kernel_.hints.misaligned) {
      fail<NeedsCpu>(
          stop,
          "uses an atomic or a struct at a misaligned address, which a GPU cannot; align it, or run on "
          "the cpu device");
    }
  }
  return std::nullopt;
}

std::vector<abi::LockRecord> StoppedRound::held_locks() const {
  std::vector<abi::LockRecord> locks;
  for (const Stop& stop : all_of(StopReason::lock_held))
    locks.push_back({stop.address, static_cast<abi::LockRecord::Kind>(stop.size)});
  for (const Stop& stop : all_of(StopReason::waited_long)) {
    const auto lock = std::bit_cast<abi::AwaitedLock>(stop.size);
    if (lock.size != 0)
      locks.push_back({stop.address, abi::LockRecord::spin, lock.size, lock.free, lock.held});
  }
  return locks;
}

void StoppedRound::fetch_missed(PagedMemory& memory) const {
  const std::vector<Stop> misses = all_of(StopReason::absent_page);
  const Stop* miss = misses.empty() ? nullptr : memory.fetch_missed(misses);
  if (miss == nullptr) return;
  if (const char* why = memory.why_unfit(miss->address)) {
    fail<NeedsCpu>(*miss,
                   fmt::format("uses the address {:#x}, whose memory {}; a GPU cannot mirror it, so copy the "
                               "data or run on the cpu device",
                               miss->address, why));
  }
  fail<Error>(*miss, fmt::format("uses the invalid address {:#x}", miss->address));
}

/// Twice as much, or else as much as the device can give.
void StoppedRound::grow_stack(const Stop& stop, Plan& plan, Backend::Code& code) const {
  const std::uint64_t had = plan.stack_bytes;
  for (std::uint64_t more = had; more >= had / 32 && more != 0;
       more -= std::max<std::uint64_t>(had / 32, 1)) {
    if (!code.reserve_stack(had + more + kernel_.needs.stack_margin)) continue;
    plan.stack_bytes = had + more;
    return;
  }
  fail<NeedsCpu>(
      stop, fmt::format("recurses through more than the {} kB of stack that this GPU can give each item; "
                        "use a loop in place of the recursion, or run on the cpu device",
                        had >> 10));
}

void StoppedRound::add_targets(abi::Hints& hints) const {
  const std::vector<Stop> misses = all_of(StopReason::absent_target);
  // A second miss suggests that more are to come.
  hints.guess_targets |= !misses.empty() && !hints.targets.empty();
  for (const Stop& miss : misses) {
    const std::optional<abi::SymbolId> target = Registry::instance().symbol_at(miss.address);
    const auto lacks = [&](const auto& targets) {
      return target && std::ranges::count(targets, *target) == 0;
    };
    if (lacks(hints.targets)) {
      hints.targets.push_back(*target);
    } else if (lacks(hints.casted_targets)) {
      hints.casted_targets.push_back(*target);
    } else if (char byte = 0; read_host(miss.address, &byte, 1) == 0) {
      fail<Error>(miss, fmt::format("calls the invalid address {:#x}", miss.address));
    } else {
      fail<NeedsCpu>(miss,
                     fmt::format("calls {}, for which ferry has no code; build its file with `ferry c++` or "
                                 "`ferry cc`, or run on the cpu device",
                                 describe_function(miss.address)));
    }
  }
}

Repair StoppedRound::supply(LaunchMemory& memory, Plan& plan, Backend::Code& code) const {
  fetch_missed(memory.paged());
  if (const Stop* stop = first_of(StopReason::heap_full)) {
    if (stop->size > abi::largest_block ||
        !plan.grow_heap(outcome_.heap_used, workspace_.memory.available(), threads_))
      fail<NeedsCpu>(*stop, "allocates more memory than the GPU has; run on the cpu device",
                     Cause::environment);
  }
  if (const Stop* stop = first_of(StopReason::log_full); stop != nullptr && !plan.grow_log(outcome_.log_used))
    fail<NeedsCpu>(*stop, "prints or frees more than one launch can hold; run fewer items at a time");
  if (const Stop* stop = first_of(StopReason::stack_full)) grow_stack(*stop, plan, code);
  for (const Stop& stop : all_of(StopReason::pool_empty)) {
    plan.pool_sizes[stop.address] = 2 * outcome_.new_blocks[stop.address];
    memory.paged().start_afresh();
  }
  if (const Stop* stop = first_of(StopReason::waited_long)) {
    if (++plan.long_waits, plan.patience() > most_patience) {
      fail<NeedsCpu>(*stop,
                     fmt::format("keeps waiting for the value at {:#x} to change; on a GPU an item sees no "
                                 "host thread's writes, nor a host thread its, so run on the cpu device",
                                 stop->address));
    }
    memory.paged().start_afresh();
  }

  if (const Stop* stop = first_of(StopReason::frozen_written))
    return {.written = {bytes_at(stop->address, stop->size)}};
  if (!has(StopReason::absent_target) && !has(StopReason::misaligned) && !has(StopReason::frames_full) &&
      !has(StopReason::complaint))
    return {};
  abi::Hints hints = kernel_.hints;
  hints.misaligned |= has(StopReason::misaligned);
  hints.recurses_deeply |= has(StopReason::frames_full);
  hints.complains |= has(StopReason::complaint);
  add_targets(hints);
  return {.hints = std::move(hints)};
}

}  // namespace ferry::runtime
