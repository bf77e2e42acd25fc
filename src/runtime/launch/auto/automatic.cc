#include "runtime/launch/auto/automatic.hpp"

#include <fmt/format.h>

#include <bit>
#include <span>
#include <utility>

#include "base/float_environment.hpp"
#include "base/intervals.hpp"
#include "base/threads/cores.hpp"

namespace ferry::runtime {
namespace {

constexpr double trial_seconds = 1e-3;
constexpr double launch_seconds = 1.5e-5;
constexpr double queued_launch_seconds = 7e-6;
constexpr double bus_bytes_per_second = 25e9;
constexpr double card_bytes_per_second = 1e12;
constexpr double slowness_of_gpu_thread = 16;  // beside a core, at the least
constexpr double least_saving_remembered = 0.05;
constexpr unsigned launches_between_looks = 32;
constexpr double most_wariness = 256;
constexpr unsigned most_untimed = 1024;
constexpr unsigned copies_to_leave_run = 4;
constexpr std::size_t most_blocks_known = 4096;

/// The lesser of the last two figures, since one launch may have been disturbed, or have had to warm up.
class Timing {
 public:
  void add(double seconds_per_item) { earlier_ = std::exchange(latest_, std::max(seconds_per_item, 1e-18)); }
  bool is_known() const { return latest_ != 0; }
  bool is_settled() const { return earlier_ != 0; }
  double per_item() const { return is_settled() ? std::min(earlier_, latest_) : latest_; }

 private:
  double earlier_ = 0;
  double latest_ = 0;
};

/// When to change device.
struct Side {
  bool on_gpu = false;
  double lost_seconds = 0;
  double saving = 0;    // of the GPU, over all launches
  double wariness = 1;  // doubles with each return, since sides that are about level would take turns

  void note(double launch_saving) {
    saving += launch_saving;
    lost_seconds = std::max(0.0, lost_seconds + (on_gpu ? -launch_saving : launch_saving));
  }
  void change_if_lost(const auto& find_price) {
    if (lost_seconds == 0 || lost_seconds < wariness * find_price()) return;
    if (on_gpu) wariness = std::min(2 * wariness, most_wariness);
    on_gpu = !on_gpu;
    lost_seconds = 0;
  }
};

void add(Report& total, Report part) {
  part.compilations += total.compilations;
  part.compile_seconds += total.compile_seconds;
  part.bytes_to_device += total.bytes_to_device;
  part.bytes_from_device += total.bytes_from_device;
  if (part.device.kind == DeviceName::cpu) part.kernel_seconds += total.kernel_seconds;
  total = std::move(part);
}

}  // namespace

struct AutomaticDevice::Run {
  Side side;
  double bytes = 0;
  std::shared_ptr<Run> joined;  // it has become part of that one
};

/// What is known of one loop, at one size.
struct AutomaticDevice::History {
  Timing cpu;
  Timing gpu;  // copies included
  double gpu_when_chosen = 0;
  Side own;  // for a loop that has no blocks, or whose blocks are copied anyway
  std::shared_ptr<Run> run;
  double block_bytes = 0;
  std::optional<Verdict> remembered;
  bool expects_gain = false;
  bool was_replaced = false;  // by a sequence, so the GPU needs no kernel of the loop itself
  unsigned launches = 0;
  unsigned copies_in_a_row = 0;

  // Since the GPU was last timed.
  unsigned untimed = 0;
  double untimed_seconds = 0;

  Run* find_run() {
    while (run && run->joined) run = run->joined;
    return run.get();
  }
};

/// One request on its way. It holds the lock, except while a device runs.
class AutomaticDevice::Launch {
 public:
  Launch(AutomaticDevice& owner, const LaunchRequest& request)
      : owner_(owner), request_(request), lock_(owner.mutex_), history_(owner.history_of(request.loop)) {}

  LaunchResult run() {
    const char* const refused = "the GPU cannot run this loop";
    if (!owner_.refused_.contains(request_.loop.body)) {
      if (!history_.cpu.is_known()) time_first_items();
      if (items_left() != 0 && choose_gpu()) try_gpu();
    }
    const bool was_on_gpu = result_.report.device.kind != DeviceName::cpu && items_left() == 0;
    if (items_left() != 0) history_.cpu.add(run_on_cpu(items_left()));
    result_.report.reason = owner_.refused_.contains(request_.loop.body) ? refused : explain(was_on_gpu);
    return std::move(result_);
  }

 private:
  std::uint64_t items_left() const { return request_.items.end - result_.done; }

  void run_on(Device& device, const LaunchRequest& part) {
    lock_.unlock();
    LaunchResult result = device.run(part);
    lock_.lock();
    add(result_.report, std::move(result.report));
    result.report = std::move(result_.report);
    result_ = std::move(result);
    if (part.wants_blocks && !result_.refusal) owner_.note_blocks(history_, result_.blocks);
  }

  LaunchRequest next_items(std::uint64_t count) {
    LaunchRequest part = request_;
    part.items = {result_.done, result_.done + std::min(count, items_left())};
    part.wants_blocks = history_.launches < 4 || history_.launches % launches_between_looks == 0;
    ++history_.launches;
    return part;
  }

  /// Returns the seconds for each item, had its data been at home.
  double run_on_cpu(std::uint64_t count) {
    const LaunchRequest part = next_items(count);
    const double kernel_before = result_.report.kernel_seconds;
    const double accesses_before = owner_.clocks_.spent_on_host_accesses();
    run_on(owner_.cpu_, part);
    const double seconds = result_.report.kernel_seconds - kernel_before;
    const double fetching = owner_.clocks_.spent_on_host_accesses() - accesses_before;
    return std::max(seconds - fetching, seconds / 8) / static_cast<double>(part.items.end - part.items.first);
  }

  /// The first piece also pays for waking threads and for cold caches. The dearer a wrong move to the GPU
  /// would be, the longer the piece that decides it.
  void time_first_items() {
    const double enough = std::max(trial_seconds, owner_.gpu_->seconds_to_get_ready(request_.loop) / 100);
    const std::uint64_t least = std::uint64_t{32} * cpu_threads();
    double per_item = 0;
    for (std::uint64_t count = least; items_left() != 0; count *= 4) {
      per_item = run_on_cpu(count);
      if (per_item * static_cast<double>(count) >= (count == least ? 4 * enough : enough)) break;
    }
    history_.cpu.add(per_item);
  }

  double expected_gpu_seconds() const {
    const auto items = static_cast<double>(items_left());
    if (history_.gpu.is_settled()) return history_.gpu.per_item() * items;
    // However few the items are, a launch lasts as long as one of them.
    const double one_item_on_core = history_.cpu.per_item() * std::min<double>(items, cpu_threads());
    return std::max(slowness_of_gpu_thread * one_item_on_core, guess_moving_seconds(items));
  }

  double guess_moving_seconds(double items) const {
    double column_bytes = 0;
    for (const detail::Column& column : std::span(request_.loop.columns, request_.loop.column_count)) {
      if (column.varies() && request_.sequence == nullptr) column_bytes += column.element_size;
    }
    // What a closure moves is unknown before it runs: suppose one number.
    if (!history_.run) return launch_seconds + std::max(column_bytes, 8.0) * items / bus_bytes_per_second;
    return (request_.loop.column_count == 0 ? queued_launch_seconds : 2 * launch_seconds) +
           column_bytes * items / bus_bytes_per_second +
           std::min(history_.block_bytes, 256 * items) / card_bytes_per_second;
  }

  bool choose_gpu() {
    const double saving =
        history_.cpu.per_item() * static_cast<double>(items_left()) - expected_gpu_seconds();
    const auto start_price = [&] {
      return history_.was_replaced ? 0 : owner_.gpu_->seconds_to_get_ready(request_.loop);
    };
    Run* run = history_.copies_in_a_row < copies_to_leave_run ? history_.find_run() : nullptr;
    Side& side = run != nullptr ? run->side : history_.own;
    if (std::exchange(history_.expects_gain, false)) {
      side.saving += history_.cpu.per_item() * static_cast<double>(items_left());
      return side.on_gpu = true;
    }
    side.note(saving * request_.stands_for);
    if (run == nullptr) {
      side.change_if_lost([&] { return side.on_gpu ? 0 : start_price(); });
      return side.on_gpu;
    }
    // Going there copies the data up and down once before it stays, and it must come back in the end.
    const double trip = run->bytes / bus_bytes_per_second;
    side.change_if_lost([&] { return side.on_gpu ? 4 * trip : start_price() + 4 * trip; });
    // A loop that is far better off on the other side pays for its own data.
    const double own_trips = 2 * history_.block_bytes / bus_bytes_per_second + 4 * launch_seconds;
    if (side.on_gpu) return saving > -own_trips;
    return saving > own_trips && start_price() == 0;
  }

  void try_gpu() {
    const auto items = static_cast<double>(items_left());
    const double started = owner_.clocks_.now();
    LaunchRequest rest = next_items(items_left());
    rest.wants_blocks = rest.wants_blocks || !history_.run;  // it finds blocks that the CPU cannot see
    run_on(*owner_.gpu_, rest);
    if (const std::optional<NeedsCpu> refusal = std::exchange(result_.refusal, std::nullopt)) {
      owner_.refused_.insert(request_.loop.body);
      if (refusal->cause() == Cause::code) fmt::print(stderr, "ferry: using the CPU: {}\n", refusal->what());
      return;
    }
    history_.was_replaced = result_.items_replaced != 0;
    time_gpu(owner_.clocks_.now() - started, std::max(items, static_cast<double>(result_.items_replaced)));
  }

  /// What the host has fetched since the last launch is a cost of being on the GPU too.
  void time_gpu(double seconds, double items) {
    const double accesses = owner_.clocks_.spent_on_host_accesses();
    const double fetching = accesses - std::exchange(owner_.host_accesses_seen_, accesses);
    const bool was_copied = result_.why_copied != nullptr;
    history_.copies_in_a_row = was_copied ? std::min(history_.copies_in_a_row + 1, 2 * copies_to_leave_run)
                               : history_.copies_in_a_row >= copies_to_leave_run
                                   ? history_.copies_in_a_row - 1
                                   : 0;
    // Its first launches move data that later ones will not.
    if ((was_copied || result_.has_placed_blocks) && history_.copies_in_a_row < copies_to_leave_run) return;
    history_.untimed_seconds += seconds + fetching;
    // Queued launches go at the pace of the slower side. Asking empties the queue, so it is seldom done.
    const unsigned due = std::clamp(history_.launches / 4, launches_between_looks, most_untimed);
    if (++history_.untimed < due && result_.finish && history_.gpu.is_settled()) return;
    seconds = std::exchange(history_.untimed_seconds, 0) / std::exchange(history_.untimed, 0);
    if (result_.finish) {
      lock_.unlock();
      seconds = std::max(seconds, result_.finish());
      lock_.lock();
    }
    history_.gpu.add(seconds / items);
    if (!history_.gpu.is_settled()) return;
    // If the same loop now takes much longer, its work has changed, and the CPU's figure is stale.
    const double per_item = history_.gpu.per_item();
    if (history_.gpu_when_chosen != 0 && per_item > 2 * history_.gpu_when_chosen &&
        per_item > history_.cpu.per_item())
      history_.cpu = {};
    if (history_.gpu_when_chosen == 0 || !history_.cpu.is_known()) history_.gpu_when_chosen = per_item;
  }

  std::string explain(bool was_on_gpu) const {
    const double seconds = history_.cpu.per_item() * static_cast<double>(request_.loop.count);
    // Writing a number out would take a tenth of such a loop's time.
    if (seconds < 10 * launch_seconds) return was_on_gpu ? "its data is there" : "a short loop";
    return fmt::format("the CPU needs about {:.2g} s, {} than a GPU with its start and copies", seconds,
                       was_on_gpu ? "more" : "less");
  }

  AutomaticDevice& owner_;
  const LaunchRequest& request_;
  std::unique_lock<std::mutex> lock_;
  History& history_;
  LaunchResult result_{request_.items.first, {.device = DeviceName::cpu}};
};

AutomaticDevice::AutomaticDevice(Device& cpu, Device* gpu, Clocks& clocks, Verdicts& verdicts)
    : cpu_(cpu), gpu_(gpu), clocks_(clocks), verdicts_(verdicts) {}

AutomaticDevice::~AutomaticDevice() = default;

AutomaticDevice::History& AutomaticDevice::history_of(const detail::Loop& loop) {
  const int size_class = std::bit_width(loop.count);
  std::unique_ptr<History>& history = histories_[{loop.body, size_class}];
  if (history) return *history;
  history = std::make_unique<History>();
  history->remembered = verdicts_.load(loop.body, size_class);
  history->expects_gain =
      history->remembered && history->remembered->saving > gpu_->seconds_to_get_ready(loop);
  if (history->expects_gain) history->cpu.add(history->remembered->cpu_per_item);
  return *history;
}

void AutomaticDevice::note_blocks(History& history, const std::vector<Interval>& blocks) {
  if (blocks.empty()) return;
  if (runs_by_block_.size() > most_blocks_known) runs_by_block_.clear();
  if (history.find_run() == nullptr) history.run = std::make_shared<Run>(std::exchange(history.own, {}));
  const bool is_first_look = history.block_bytes == 0;
  history.block_bytes = static_cast<double>(size_of(blocks));
  Run& run = *history.run;
  for (const Interval block : blocks) {
    std::shared_ptr<Run>& known = runs_by_block_[block.begin];
    while (known && known->joined) known = known->joined;
    if (!known && is_first_look) run.bytes += static_cast<double>(size_of(block));
    if (known && known != history.run) {
      const bool on_gpu = run.side.on_gpu || known->side.on_gpu;
      const auto lost_of = [&](const Side& side) { return side.on_gpu == on_gpu ? side.lost_seconds : 0; };
      run.side = {on_gpu, lost_of(run.side) + lost_of(known->side), run.side.saving + known->side.saving,
                  std::max(run.side.wariness, known->side.wariness)};
      run.bytes += known->bytes;
      known->joined = history.run;
    }
    known = history.run;
  }
}

LaunchResult AutomaticDevice::run(const LaunchRequest& request) {
  const bool has_usual_floats = gpu_ == nullptr || (HeldTraps::of_this_thread() == 0 && rounds_to_nearest());
  if (gpu_ != nullptr && has_usual_floats) return Launch(*this, request).run();
  LaunchResult result = cpu_.run(request);
  result.report.reason =
      has_usual_floats ? "there is no GPU" : "a GPU has no floating-point traps or rounding modes";
  return result;
}

void AutomaticDevice::store_verdicts() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, history] : histories_) {
    const Run* run = history->copies_in_a_row < copies_to_leave_run ? history->find_run() : nullptr;
    const double saving =
        refused_.contains(key.first) ? 0 : (run != nullptr ? run->side : history->own).saving;
    if (saving > least_saving_remembered ||
        (history->remembered && history->remembered->saving > least_saving_remembered))
      verdicts_.store(key.first, key.second, {history->cpu.per_item(), saving});
  }
}

}  // namespace ferry::runtime
