#include "runtime/gpu/transaction.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "runtime/gpu/columns.hpp"
#include "runtime/gpu/deferred_log.hpp"
#include "runtime/gpu/plan.hpp"
#include "runtime/gpu/snapshot.hpp"
#include "runtime/kernel_choice.hpp"
#include "runtime/registry.hpp"

namespace ferry::runtime {
namespace {

using abi::PageState;
using abi::Stop;
using abi::StopReason;

constexpr unsigned max_conflicts = 3;

struct GpuCode : DeviceState {
  std::unique_ptr<Backend::Code> code;
  Plan plan;
};

std::string describe_function(Address address) {
  Dl_info found{};
  if (dladdr(reinterpret_cast<void*>(address), &found) == 0)
    return fmt::format("the function at {:#x}", address);
  return found.dli_sname != nullptr ? found.dli_sname : fmt::format("a function in {}", found.dli_fname);
}

class Transaction {
 public:
  Transaction(Launch& launch, std::size_t end, Device device, Workspace& workspace)
      : launch_(launch),
        end_(end),
        workspace_(workspace),
        memory_(workspace.memory),
        choice_(launch, device),
        columns_(launch.loop, launch.first, end, memory_, workspace.columns) {}

  std::optional<Raised> run() {
    while (true) {
      if (!prepare()) continue;
      run_round();
      if (outcome_.stopped == 0) {
        if (launch_.rehearsal) return undo_round(), std::nullopt;
        if (plan_.add_pools(outcome_, threads_)) {
          start_afresh();
        } else if (commit()) {
          return std::nullopt;
        }
        continue;
      }
      const std::vector<Stop> stops = take_stops();
      if (std::optional<Raised> raised = find_failure(stops)) return raised;
      undo_round();
      repair(stops);
    }
  }

 private:
  const abi::Kernel& compiled() const { return choice_.kernel().compiled(); }
  std::size_t items() const { return end_ - launch_.first; }

  /// Drops the copy of the host's memory, which is stale or about to be.
  void start_afresh() {
    snapshot_.reset();
    pools_.reset();
  }

  void load_kernel() {
    auto& loaded = static_cast<GpuCode&>(choice_.device_state([&] {
      auto state = std::make_unique<GpuCode>();
      state->code = memory_.backend().load(compiled(), choice_.kernel().places());
      return state;
    }));
    // After a recompilation, what this launch has learned still holds.
    if (loaded_ == nullptr) plan_ = loaded.plan;
    loaded_ = &loaded;
  }

  /// Returns false if that changed the kernel.
  bool prepare() {
    load_kernel();
    written_.clear();
    if (!compiled().needs.mirror) return true;
    if (!snapshot_) {
      // Allocating changes the host's heap, so it comes before the copy.
      pools_.emplace(plan_.pool_sizes);
      snapshot_.emplace(memory_);
      snapshot_->fetch(pools_->intervals());
      snapshot_->fetch(plan_.pages_for(items()));
      snapshot_->fetch(missed_);
    }
    return fetch_ranges();
  }

  bool fetch_ranges() {
    const std::vector<abi::Range>& ranges = compiled().recipe.ranges;
    const auto extent_of = [&](const abi::Range& range) {
      return choice_.kernel().extent(range, choice_.arguments(), launch_.first, end_);
    };
    std::vector<Interval> wanted{choice_.kernel().image()};
    for (const abi::Range& range : ranges) wanted.push_back(extent_of(range).value_or(Interval{}));
    snapshot_->fetch(std::move(wanted));

    for (const abi::Range& range : ranges) {
      if (range.use == abi::Range::likely) continue;
      const std::optional<Interval> extent = extent_of(range);
      const bool writes = range.use == abi::Range::written;
      if (!extent || !snapshot_->holds(*extent, writes) ||
          (extent->begin | range.stride) % range.alignment != 0) {
        abi::Hints hints = compiled().hints;
        hints.check_everything = true;
        choice_.recompile(std::move(hints));
        return false;
      }
      if (writes && first_frozen_in(choice_.arguments(), *extent)) {
        choice_.thaw(*extent);
        return false;
      }
      if (writes) written_.push_back(*extent);
    }
    return true;
  }

  Interval device_only(Address begin, std::uint64_t size) {
    memory_.mirror({begin, begin + size});
    workspace_.pages.set({begin, begin + size}, PageState::dirty);
    return {begin, begin + size};
  }

  void describe_memory(abi::LaunchBlock& block) {
    const abi::Needs& needs = compiled().needs;
    PageTable& pages = workspace_.pages;
    pages.clear();
    snapshot_->describe(pages);
    for (const Interval& interval : written_) pages.set(interval, PageState::dirty);
    for (const Interval& frozen : choice_.arguments().frozen) {
      for (Address at = frozen.begin & -abi::page_size; at < frozen.end; at += abi::page_size) {
        if (!snapshot_->holds({at, at + 1}, true)) continue;
        PageState& state = pages.page(at).state;
        if (state == PageState::clean) state = PageState::watched;
        if (state == PageState::dirty) state = PageState::watched_dirty;
      }
    }
    if (needs.heap) {
      block.heap = device_only(workspace_.reserved(), plan_.heap_bytes);
      block.free_lists = workspace_.free_lists.zeroed(abi::block_classes * threads_ * sizeof(abi::FreeList));
      pools_->upload(workspace_.pools, workspace_.pool_blocks, block);
    }
    if (needs.log) block.log = device_only(workspace_.reserved() + Workspace::largest_heap, plan_.log_bytes);
    pages.upload(block);
    block.frozen = workspace_.frozen.holding(choice_.arguments().frozen);
    block.frozen_count = choice_.arguments().frozen.size();
  }

  void run_round() {
    const abi::Needs& needs = compiled().needs;
    threads_ =
        needs.heap ? std::min({items(), memory_.backend().resident_threads(), plan_.max_threads}) : items();
    abi::LaunchBlock block{.first_item = launch_.first,
                           .end_item = end_,
                           .threads = threads_,
                           .stack_bytes = plan_.stack_bytes,
                           .mask = memory_.mask(),
                           .outcome = workspace_.outcome.zeroed(sizeof outcome_),
                           .stops = workspace_.stops.address()};
    if (needs.mirror) describe_memory(block);
    if (needs.stack_margin != 0 && !loaded_->code->reserve_stack(plan_.stack_bytes + needs.stack_margin)) {
      throw NeedsCpu(Cause::code,
                     fmt::format("{}recursion needs more than the {} kB of stack that this GPU can give each "
                                 "item; use a loop, or run on the cpu device",
                                 prefix(deepest_.site), plan_.stack_bytes / 2 >> 10),
                     ~deepest_.inverted_item);
    }
    columns_.upload();

    const std::vector<std::uint64_t>& words = choice_.arguments().words;
    std::vector<std::uint64_t> constants(sizeof block / 8 + words.size());
    std::memcpy(constants.data(), &block, sizeof block);
    const std::span arguments = std::span(constants).last(words.size());
    std::ranges::copy(words, arguments.begin());
    columns_.point_at_device(arguments);

    launch_.report.kernel_seconds = loaded_->code->run(constants, threads_);
    ++launch_.report.rounds;
    memory_.download(&outcome_, block.outcome, sizeof outcome_);
    if (needs.mirror) workspace_.pages.download();
  }

  /// In the order of their items.
  std::vector<Stop> take_stops() {
    std::vector<Stop> stops(abi::stop_slots);
    memory_.download(stops.data(), workspace_.stops.address(), stops.size() * sizeof(Stop));
    workspace_.stops.zeroed(stops.size() * sizeof(Stop));
    std::erase_if(stops, [](const Stop& stop) { return stop.claimed == 0; });
    std::ranges::sort(stops, std::greater(), &Stop::inverted_item);
    return stops;
  }

  abi::Site site_of(std::uint32_t site) const {
    return site < compiled().sites.size() ? compiled().sites[site] : abi::Site();
  }

  std::string prefix(std::uint32_t site) const {
    const std::string line = site_of(site).line;
    return line.empty() ? "" : line + ": ";
  }

  template <class Failure>
  [[noreturn]] void fail(const Stop& stop, const std::string& what, Cause cause = Cause::code) const {
    throw Failure(cause, fmt::format("{}item {} {}", prefix(stop.site), ~stop.inverted_item, what),
                  ~stop.inverted_item);
  }

  /// Throws for a stop that nothing can repair, unless the host must raise it.
  std::optional<Raised> find_failure(const std::vector<Stop>& stops) const {
    for (const Stop& stop : stops) {
      const std::size_t item = ~stop.inverted_item;
      if (stop.reason == StopReason::raised) return Raised{item, site_of(stop.site).line};
      if (stop.reason == StopReason::refused) throw NeedsCpu(Cause::code, site_of(stop.site).refusal, item);
      if (stop.reason == StopReason::bad_division) {
        fail<Error>(stop, "divides an integer by zero, or the lowest integer by -1");
      }
      if (stop.reason == StopReason::read_only_page) {
        fail<Error>(stop, fmt::format("writes to the read-only address {:#x}", stop.address));
      }
      if (stop.reason == StopReason::misaligned && compiled().hints.misaligned) {
        fail<NeedsCpu>(stop,
                       "uses an atomic or a struct at a misaligned address, which a GPU cannot; align it, or "
                       "run on the cpu device");
      }
    }
    return std::nullopt;
  }

  void undo_round() {
    if (compiled().needs.mirror) snapshot_->restore(workspace_.pages);
  }

  void repair(const std::vector<Stop>& stops) {
    std::map<StopReason, std::vector<Stop>> by_reason;
    for (const Stop& stop : stops) by_reason[stop.reason].push_back(stop);
    const auto first_of = [&](StopReason reason) {
      const auto found = by_reason.find(reason);
      return found != by_reason.end() && !found->second.empty() ? &found->second.front() : nullptr;
    };

    if (first_of(StopReason::absent_page) != nullptr) fetch_missed(by_reason[StopReason::absent_page]);
    if (const Stop* stop = first_of(StopReason::heap_full)) {
      if (stop->size > abi::largest_block ||
          !plan_.grow_heap(outcome_.heap_used, memory_.available(), threads_)) {
        fail<NeedsCpu>(*stop, "allocates more memory than the GPU has; run on the cpu device",
                       Cause::environment);
      }
    }
    if (const Stop* stop = first_of(StopReason::log_full);
        stop != nullptr && !plan_.grow_log(outcome_.log_used)) {
      fail<NeedsCpu>(*stop, "prints or frees more than one launch can hold; run fewer items at a time");
    }
    if (const Stop* stop = first_of(StopReason::stack_full)) {
      deepest_ = *stop;
      plan_.stack_bytes *= 2;
    }
    for (const Stop& stop : by_reason[StopReason::pool_empty]) {
      plan_.pool_sizes[stop.address] = 2 * outcome_.new_blocks[stop.address];
      start_afresh();
    }

    if (const Stop* stop = first_of(StopReason::frozen_written))
      return choice_.thaw({stop->address, stop->address + stop->size});
    if (first_of(StopReason::absent_target) == nullptr && first_of(StopReason::misaligned) == nullptr) return;
    abi::Hints hints = compiled().hints;
    hints.misaligned |= first_of(StopReason::misaligned) != nullptr;
    add_targets(by_reason[StopReason::absent_target], hints);
    choice_.recompile(std::move(hints));
  }

  /// Reads further ahead with each round, but never much more than has been needed so far.
  void fetch_missed(const std::vector<Stop>& misses) {
    const std::uint64_t budget = std::max<std::uint64_t>(64 << 20, 4 * snapshot_->bytes());
    const std::uint64_t window =
        std::max(abi::page_size, std::min(read_ahead_, std::bit_floor(budget / misses.size())));
    read_ahead_ = std::min<std::uint64_t>(4 * read_ahead_, 1 << 30);

    std::vector<Interval> wanted;
    std::vector<Address> addresses;
    for (const Stop& miss : misses) {
      const Address end = miss.address + std::min(miss.size, ~miss.address);
      wanted.push_back({miss.address & -window, std::max(end, (miss.address & -window) + window)});
      addresses.push_back(miss.address);
    }
    snapshot_->fetch(wanted);
    for (const Stop& miss : misses) {
      if (miss.address < Address{1} << 47 && snapshot_->holds({miss.address, miss.address + 1})) continue;
      if (const char* why = snapshot_->why_unfit(miss.address)) {
        fail<NeedsCpu>(
            miss,
            fmt::format("uses the address {:#x}, whose memory {}; a GPU cannot mirror it, so copy the data "
                        "or run on the cpu device",
                        miss.address, why));
      }
      fail<Error>(miss, fmt::format("uses the invalid address {:#x}", miss.address));
    }
    // Misses that keep coming depend on each other, as in a list. One scan replaces a round for each link.
    if (++rounds_with_misses_ > 2) {
      snapshot_->follow_pointers(std::move(addresses), budget / 4);
      wanted = snapshot_->intervals();
    }
    missed_.insert(missed_.end(), wanted.begin(), wanted.end());
    merge(missed_);
  }

  void add_targets(const std::vector<Stop>& misses, abi::Hints& hints) const {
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
        fail<NeedsCpu>(
            miss, fmt::format(
                      "calls {}, for which ferry has no code; build its file with `ferry c++` or `ferry cc`, "
                      "or run on the cpu device",
                      describe_function(miss.address)));
      }
    }
  }

  bool commit() {
    if (compiled().needs.mirror && !commit_memory()) {
      start_afresh();
      choice_.rebind();
      return false;
    }
    columns_.download();
    plan_.remember(missed_);
    loaded_->plan = plan_;
    return true;
  }

  /// Returns false, having changed nothing, if a host thread got there first.
  bool commit_memory() {
    std::vector<std::byte> records(outcome_.log_used);
    const Address log_begin = records.empty() ? 0 : workspace_.reserved() + Workspace::largest_heap;
    memory_.download_mirrored(records.data(), {log_begin, log_begin + records.size()});
    DeferredLog log(std::move(records));
    Changes changes = snapshot_->download_changes(workspace_.pages);
    if (!log.acquire_statics(changes)) return false;
    if (compiled().needs.heap) pools_->download(memory_, workspace_.pool_blocks);
    if (const Address conflict = changes.commit()) {
      if (++conflicts_ < max_conflicts) return false;
      throw NeedsCpu(
          Cause::code,
          fmt::format("the loop and a host thread both change the atomic at {:#x}, which a GPU cannot "
                      "share; give the loop its own, or run on the cpu device",
                      conflict));
    }
    if (!pools_->keep_live()) plan_.pool_sizes = {};
    log.replay();
    return true;
  }

  Launch& launch_;
  const std::size_t end_;
  Workspace& workspace_;
  DeviceMemory& memory_;
  KernelChoice choice_;
  DeviceColumns columns_;
  GpuCode* loaded_ = nullptr;
  Plan plan_;
  std::optional<Pools> pools_;
  std::optional<Snapshot> snapshot_;
  std::vector<Interval> written_;  // by unchecked stores
  std::vector<Interval> missed_;
  abi::Outcome outcome_{};
  Stop deepest_{.inverted_item = ~std::uint64_t{0}};
  std::uint64_t threads_ = 0;
  std::uint64_t read_ahead_ = 64 << 10;
  unsigned rounds_with_misses_ = 0;
  unsigned conflicts_ = 0;
};

}  // namespace

std::optional<Raised> run_transaction(Launch& launch, std::size_t end, Device device, Workspace& workspace) {
  return Transaction(launch, end, device, workspace).run();
}

}  // namespace ferry::runtime
