#include "runtime/gpu/transaction.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "abi/lacks.hpp"
#include "runtime/gpu/columns.hpp"
#include "runtime/gpu/launch_memory.hpp"
#include "runtime/gpu/parts.hpp"
#include "runtime/registry.hpp"

namespace ferry::runtime {
namespace {

using abi::Stop;
using abi::StopReason;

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
  Transaction(Launch& launch, Device device, Workspace& workspace)
      : launch_(launch),
        workspace_(workspace),
        device_(workspace.memory),
        choice_(launch, device),
        end_(end_of_part(launch, choice_, workspace)),
        columns_(launch.loop, launch.first, end_, device_, workspace.columns) {}

  std::optional<Raised> run() {
    while (true) {
      load_kernel();
      if (!memory_.prepare(columns_)) continue;
      run_round();
      if (outcome_.stopped == 0) {
        if (launch_.rehearsal) {
          memory_.undo_round();
          launch_.first = end_;
          return std::nullopt;
        }
        if (plan_.add_pools(outcome_, threads_)) {
          memory_.undo_round();
          memory_.start_afresh();
        } else if (commit()) {
          return std::nullopt;
        }
        continue;
      }
      const std::vector<Stop> stops = take_stops();
      memory_.undo_round();
      if (std::optional<Raised> raised = find_failure(stops)) return raised;
      repair(stops);
    }
  }

 private:
  const abi::Kernel& compiled() const { return choice_.kernel().compiled(); }
  std::size_t items() const { return end_ - launch_.first; }

  bool is_folded() const {
    return launch_.summed != Number::other && items() == launch_.loop.count && memory_.batches().empty();
  }

  void load_kernel() {
    auto& loaded = static_cast<GpuCode&>(choice_.device_state([&] {
      auto state = std::make_unique<GpuCode>();
      state->code = device_.backend().load(compiled(), choice_.kernel().places());
      return state;
    }));
    // After a recompilation, what this launch has learned still holds.
    if (loaded_ == nullptr) plan_ = loaded.plan;
    loaded_ = &loaded;
  }

  std::uint64_t most_threads() const {
    const std::uint64_t resident = device_.backend().resident_threads();
    if (compiled().needs.heap) return std::min({items(), resident, plan_.max_threads});
    if (compiled().lanes == 1) return ~std::uint64_t{0};
    // Threads take several light items only once the GPU is full. A block has no spare thread, which would
    // repeat an item.
    const abi::Items first =
        memory_.batches().empty() ? abi::Items{launch_.first, end_} : memory_.batches()[0].items;
    const std::uint64_t threads =
        std::max((first.end - first.first - 1) / compiled().lanes + 1, 4 * resident);
    return (threads + abi::block_threads - 1) / abi::block_threads * abi::block_threads;
  }

  void run_kernel(const Call& call) {
    Backend::Code& code = *loaded_->code;
    double& seconds = launch_.report.kernel_seconds;
    launch_.finish = nullptr;
    if (!memory_.batches().empty()) {
      seconds = code.run(call, memory_.batches());
      device_.count_copies(memory_.batches());
    } else if (launch_.may_return_early && launch_.loop.column_count == 0 && memory_.has_no_results()) {
      code.enqueue(call, {launch_.first, end_}, false);
      launch_.finish = [&code, owner = choice_.shared_kernel(), &workspace = workspace_] {
        const std::scoped_lock lock(workspace.turn);
        const Backend::Use use(workspace.memory.backend());
        return code.finish();
      };
    } else if (is_folded() && !compiled().needs.stops) {
      code.enqueue(call, {launch_.first, end_}, true);  // so that the folds are waiting when it ends
    } else {
      seconds = code.run(call, abi::Items{launch_.first, end_});
    }
  }

  void run_round() {
    const abi::Needs& needs = compiled().needs;
    threads_ = most_threads();
    if (needs.stack_margin != 0 && !loaded_->code->reserve_stack(plan_.stack_bytes + needs.stack_margin)) {
      throw NeedsCpu(Cause::code,
                     fmt::format("{}recursion needs more than the {} kB of stack that this GPU can give each "
                                 "item; use a loop, or run on the cpu device",
                                 prefix(deepest_.site), plan_.stack_bytes / 2 >> 10),
                     ~deepest_.inverted_item);
    }
    if (!std::exchange(workspace_.outcome_is_zero, false)) workspace_.outcome.zeroed(sizeof outcome_);
    abi::LaunchBlock block{.threads = threads_,
                           .stack_bytes = plan_.stack_bytes,
                           .mask = device_.mask(),
                           .outcome = workspace_.outcome.address(),
                           .stops = workspace_.stops.address()};
    if (memory_.batches().empty()) columns_.upload();
    memory_.begin_round(block, threads_);

    const std::vector<std::uint64_t>& words = choice_.arguments().words;
    std::array<std::uint64_t, 2 + abi::max_words> parameters;
    std::ranges::copy(words, &parameters[2]);
    columns_.point_at_device({&parameters[2], words.size()});
    run_kernel({block, memory_.windows(), {parameters.data(), 2 + words.size()}, threads_});
    ++launch_.report.rounds;

    outcome_ = {};
    if (needs.stops) device_.download(&outcome_, block.outcome, sizeof outcome_);
    workspace_.outcome_is_zero = outcome_.stopped == 0 && !needs.log;
    memory_.end_round();
  }

  /// In the order of their items.
  std::vector<Stop> take_stops() {
    std::vector<Stop> stops(abi::stop_slots);
    device_.download(stops.data(), workspace_.stops.address(), stops.size() * sizeof(Stop));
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
  std::optional<Raised> find_failure(const std::vector<Stop>& stops) {
    for (const Stop& stop : stops) {
      const std::size_t item = ~stop.inverted_item;
      if (stop.reason == StopReason::raised) return Raised{item, site_of(stop.site).line};
      if (stop.reason == StopReason::refused && site_of(stop.site).refusal.empty()) {
        const char* lack = abi::describe(static_cast<abi::Lack>(stop.address));
        throw NeedsCpu(Cause::code,
                       fmt::format("{}a GPU cannot {}, or run on the cpu device", prefix(stop.site), lack),
                       item);
      }
      if (stop.reason == StopReason::refused) throw NeedsCpu(Cause::code, site_of(stop.site).refusal, item);
      if (stop.reason == StopReason::bad_division) {
        fail<Error>(stop, "divides an integer by zero, or the lowest integer by -1");
      }
      if (stop.reason == StopReason::read_only_page && !memory_.allow_stores(stop.address)) {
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
          !plan_.grow_heap(outcome_.heap_used, device_.available(), threads_)) {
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
      memory_.start_afresh();
    }

    if (const Stop* stop = first_of(StopReason::frozen_written))
      return choice_.thaw({Interval{stop->address, stop->address + stop->size}});
    if (first_of(StopReason::absent_target) == nullptr && first_of(StopReason::misaligned) == nullptr) return;
    abi::Hints hints = compiled().hints;
    hints.misaligned |= first_of(StopReason::misaligned) != nullptr;
    add_targets(by_reason[StopReason::absent_target], hints);
    choice_.recompile(std::move(hints));
  }

  void fetch_missed(const std::vector<Stop>& misses) {
    const Stop* miss = memory_.fetch_missed(misses);
    if (miss == nullptr) return;
    if (const char* why = memory_.why_unfit(miss->address)) {
      fail<NeedsCpu>(
          *miss,
          fmt::format("uses the address {:#x}, whose memory {}; a GPU cannot mirror it, so copy the data "
                      "or run on the cpu device",
                      miss->address, why));
    }
    fail<Error>(*miss, fmt::format("uses the invalid address {:#x}", miss->address));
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

  void download_columns() {
    if (is_folded()) {
      launch_.left_to_sum = columns_.download_folded(launch_.summed, workspace_.folded);
      if (!compiled().needs.stops) launch_.report.kernel_seconds = loaded_->code->finish();
    } else if (memory_.batches().empty()) {
      columns_.download();
    }
  }

  bool commit() {
    if (!memory_.commit(outcome_)) {
      choice_.rebind();
      return false;
    }
    try {
      download_columns();
    } catch (const NeedsCpu& failure) {
      // The items have had their effects, so the CPU must not run them again.
      throw Error(failure.cause(), failure.what());
    }
    loaded_->plan = plan_;
    launch_.first = end_;
    launch_.uses_arrays = compiled().needs.arrays;
    launch_.report.note = compiled().note;
    return true;
  }

  Launch& launch_;
  Workspace& workspace_;
  DeviceMemory& device_;
  KernelChoice choice_;
  const std::size_t end_;
  DeviceColumns columns_;
  GpuCode* loaded_ = nullptr;
  Plan plan_;
  LaunchMemory memory_{workspace_, choice_, plan_, {launch_.first, end_}};
  abi::Outcome outcome_{};
  Stop deepest_{.inverted_item = ~std::uint64_t{0}};
  std::uint64_t threads_ = 0;
};

}  // namespace

std::optional<Raised> run_transaction(Launch& launch, Device device, Workspace& workspace) {
  return Transaction(launch, device, workspace).run();
}

}  // namespace ferry::runtime
