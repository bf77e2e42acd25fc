#include "runtime/gpu/transaction/transaction.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "runtime/gpu/transaction/parts.hpp"
#include "runtime/kernels/on_device.hpp"
#include "runtime/memory/faults.hpp"
#include "runtime/memory/tracking.hpp"

namespace ferry::runtime {

namespace {

/// Where the device is short of memory, checks find the least that the items need.
abi::Items choose_items(abi::Items left, const detail::Loop& loop, KernelChoice& choice, Workspace& workspace,
                        bool has_room) {
  const abi::Items part = first_part(left, loop, choice, workspace);
  const bool fits = has_room && part.end == left.end;
  return fits || !choice.drop_premises() ? part : first_part(left, loop, choice, workspace);
}

bool wants_column(const LaunchRequest& request) {
  return request.sequence != nullptr && request.sequence->follow != nullptr;
}

}  // namespace

struct Transaction::LoadedKernel : DeviceState {
  std::unique_ptr<Backend::Code> code;
  std::uint64_t generation = 0;  // of the backend, when the code was loaded
  Plan plan;
};

Transaction::Transaction(const LaunchRequest& request, DeviceName device, Workspace& workspace,
                         LaunchResult& result, Tracer* tracer, bool may_take_blocks)
    : request_(request),
      workspace_(workspace),
      result_(result),
      tracer_(tracer),
      choice_(request.loop, device, result.report, tracer != nullptr),
      items_(
          choose_items({result.done, request.items.end}, request.loop, choice_, workspace, may_take_blocks)),
      columns_(request.loop, items_, workspace.memory, workspace.scratch().columns),
      blocks_(workspace, address_of(request.loop.context), count(),
              may_take_blocks && items_.first == request.items.first && items_.end == request.items.end) {}

Transaction::~Transaction() { workspace_.memory.backend().give_back_stack(); }

void Transaction::load_kernel() {
  auto& loaded =
      static_cast<LoadedKernel&>(choice_.device_state([] { return std::make_unique<LoadedKernel>(); }));
  Backend& backend = workspace_.memory.backend();
  if (!loaded.code || loaded.generation != backend.generation()) {
    loaded.code = backend.load(compiled(), choice_.kernel().places());
    loaded.generation = backend.generation();
  }
  // After a recompilation, what this launch has learned still holds.
  if (loaded_ == nullptr) {
    plan_ = loaded.plan;
    was_only_thread_ = plan_.takes_locks && is_only_thread();
  }
  loaded_ = &loaded;
}

std::optional<Raised> Transaction::run() {
  while (true) {
    load_kernel();
    const bool may_batch =
        !is_sliced() && !has_tiles() && !wants_column(request_) && !has_columns_on_device(request_.loop);
    std::optional<Repair> repair = memory_.prepare(columns_, may_batch);
    if (!repair) {
      run_round();
      if (outcome_.stopped == 0) {
        if (must_run_again()) continue;
        return std::nullopt;
      }
      const StoppedRound stopped(workspace_, compiled(), outcome_, threads_);
      const std::vector<abi::LockRecord> locks = find_contested_locks(stopped);
      memory_.undo_round();
      if (std::optional<Raised> raised = stopped.find_failure(memory_)) return raised;
      repair = stopped.supply(memory_, plan_, *loaded_->code);
      if (!locks.empty()) take_host_locks(locks);
      if (locks.empty() && stopped.has(abi::StopReason::lock_held))
        throw NeedsCpu(Cause::code,
                       "an item takes a lock that is neither free nor a host thread's; initialise it");
      repair->must_rebind = !locks.empty() || stopped.has(abi::StopReason::waited_long);
    }
    apply(std::move(*repair), choice_);
  }
}

bool Transaction::is_sliced() const {
  return workspace_.memory.backend().has_watchdog() && tracer_ == nullptr &&
         !plan_.slices.is_one(count() / group());
}

bool Transaction::keeps_column() const { return wants_column(request_) && count() == request_.loop.count; }

std::uint64_t Transaction::most_threads() const {
  const std::uint64_t resident = workspace_.memory.backend().resident_threads();
  if (compiled().needs.heap) {
    const std::uint64_t threads = std::min({count(), resident, plan_.max_threads}) / group() * group();
    // A thread's second tile would wait for one that has no room to start.
    if (threads == 0 || (request_.tiling.board != 0 && threads < count()))
      throw NeedsCpu(Cause::code, "these tiles cannot allocate");
    return threads;
  }
  if (compiled().lanes == 1) return ~std::uint64_t{0};
  // Threads take several light items only once the GPU is full. A block has no spare thread, which would
  // repeat an item.
  const abi::Items first = memory_.batches().empty() ? items_ : memory_.batches()[0].items;
  const std::uint64_t threads = std::max((first.end - first.first - 1) / compiled().lanes + 1, 4 * resident);
  return (threads + abi::block_threads - 1) / abi::block_threads * abi::block_threads;
}

bool Transaction::run_kernel(const Call& call) {
  Backend::Code& code = *loaded_->code;
  Backend& backend = workspace_.memory.backend();
  double& seconds = result_.report.kernel_seconds;
  result_.finish = nullptr;
  if (memory_.strategy() == Strategy::batched) {
    seconds = code.run(call, memory_.batches());
    workspace_.memory.count_copies(memory_.batches());
  } else if (is_sliced()) {
    seconds =
        plan_.slices.run({items_.first / group(), items_.end / group()},
                         std::min(threads_, backend.resident_threads()) / group(), [&](abi::Items slice) {
                           // Each thread reports all the blocks that it has kept so far.
                           if (compiled().needs.heap)
                             backend.zero(call.block.outcome + offsetof(abi::Outcome, live_blocks),
                                          sizeof outcome_.live_blocks);
                           return code.run(call, {slice.first * group(), slice.end * group()});
                         });
  } else if (request_.may_queue && (columns_.empty() || keeps_column() || columns_.are_small_results()) &&
             memory_.has_no_results()) {
    code.enqueue(call, items_);
    result_.finish = [&loaded = *loaded_, owner = choice_.shared_kernel(), &workspace = workspace_] {
      const SignalShield shield;
      const std::scoped_lock lock(workspace.turn);
      const auto use = workspace.memory.backend().enter();
      return loaded.generation == workspace.memory.backend().generation() ? loaded.code->finish() : 0;
    };
  } else if (compiled().needs.stops && result_.report.rounds == 0 && !request_.wants_line) {
    code.enqueue(call, items_);  // so that one wait serves it and its outcome
    return true;
  } else {
    seconds = code.run(call, items_);
  }
  return false;
}

void Transaction::run_round() {
  const abi::Needs& needs = compiled().needs;
  DeviceMemory& device = workspace_.memory;
  Scratch& scratch = workspace_.scratch();
  threads_ = most_threads();
  // The device may have less memory to spare than it had for an earlier launch.
  while (needs.stack_margin != 0 && !loaded_->code->reserve_stack(plan_.stack_bytes + needs.stack_margin)) {
    if (plan_.stack_bytes <= Plan().stack_bytes) throw_out_of_device_memory(needs.stack_margin);
    plan_.stack_bytes /= 2;
  }
  if (!std::exchange(scratch.outcome_is_zero, false))
    scratch.outcome.zeroed(sizeof outcome_ + sizeof(abi::Waits));
  const std::uint64_t patience = plan_.patience();
  if (patience != 0) device.upload(scratch.outcome.address() + sizeof outcome_, &patience, sizeof patience);
  abi::LaunchBlock block{.threads = threads_,
                         .stack_bytes = plan_.stack_bytes,
                         .mask = needs.mirror ? device.mask() : 0,
                         .outcome = scratch.outcome.address(),
                         .stops = scratch.stops.address()};
  if (memory_.strategy() != Strategy::batched) columns_.upload();
  if (request_.tiling.board != 0) device.backend().zero(request_.tiling.board, request_.tiling.board_bytes);
  memory_.begin_round(block, threads_);
  block_ = block;

  const std::vector<std::uint64_t>& words = choice_.arguments().words;
  std::array<std::uint64_t, 2 + abi::max_words> parameters;
  std::ranges::copy(words, &parameters[2]);
  columns_.point_at_device({&parameters[2], words.size()});
  const bool is_running = run_kernel({block,
                                      memory_.paged().windows(),
                                      {parameters.data(), 2 + words.size()},
                                      threads_,
                                      tracer_,
                                      request_.tiling.shared_bytes});
  ++result_.report.rounds;

  outcome_ = {};
  if (needs.stops) device.download(&outcome_, block.outcome, sizeof outcome_);
  if (is_running) result_.report.kernel_seconds = loaded_->code->finish();
  scratch.outcome_is_zero = outcome_.stopped == 0 && !needs.log && patience == 0;
  memory_.end_round();
}

std::vector<abi::LockRecord> Transaction::locks_of_host(const DeferredLog& log) {
  std::vector<abi::LockRecord> locks = log.locks();
  std::erase_if(locks,
                [&](const abi::LockRecord& lock) { return !memory_.paged().is_the_hosts(lock.address); });
  return locks;
}

/// Those that a host thread held, and with them the others, which it may hold next.
std::vector<abi::LockRecord> Transaction::find_contested_locks(const StoppedRound& stopped) {
  std::vector<abi::LockRecord> locks = stopped.held_locks();
  std::erase_if(locks, [&](const abi::LockRecord& lock) {
    return !memory_.paged().is_the_hosts(lock.address) || memory_.paged().host_locks().holds_all({lock});
  });
  if (locks.empty() || stopped.has(abi::StopReason::log_full)) return locks;
  const std::vector<abi::LockRecord> others = locks_of_host(memory_.paged().download_log(outcome_.log_used));
  locks.insert(locks.end(), others.begin(), others.end());
  return locks;
}

void Transaction::take_host_locks(const std::vector<abi::LockRecord>& locks) {
  plan_.takes_locks = true;
  memory_.paged().start_afresh();
  memory_.paged().host_locks().acquire(locks);
}

bool Transaction::must_run_again() {
  if (tracer_ != nullptr) return false;
  if (plan_.add_pools(outcome_, threads_)) {
    memory_.undo_round();
    memory_.paged().start_afresh();
    return true;
  }
  log_.emplace(memory_.paged().download_log(outcome_.log_used));
  const std::vector<abi::LockRecord> locks = locks_of_host(*log_);
  if (memory_.paged().host_locks().holds_all(locks) || (was_only_thread_ && !are_in_shared_memory(locks)))
    return false;
  memory_.undo_round();
  take_host_locks(locks);
  choice_.rebind();
  return true;
}

std::optional<Repeatable> Transaction::as_repeatable() const {
  // An upload would mean that an index array may have changed since its premise was tested.
  const bool has_doubt = workspace_.memory.bytes_up != 0 && !choice_.arguments().held.indices.empty();
  if (!result_.finish || !memory_.copies_nothing() || has_doubt || count() != request_.loop.count ||
      choice_.kernel().reads_thread_variables() || workspace_.memory.backend().has_watchdog()) {
    return std::nullopt;
  }
  std::optional<std::vector<SettledBlock>> blocks = blocks_.settled(choice_.arguments().held.indices);
  if (!blocks) return std::nullopt;
  return Repeatable{choice_.shared_kernel(),   loaded_->code.get(), result_.finish, count(), block_,
                    choice_.arguments().words, std::move(*blocks)};
}

bool Transaction::commit() {
  if (!memory_.commit(*log_)) {
    log_.reset();
    choice_.rebind();
    return false;
  }
  try {
    if (!keeps_column() && memory_.strategy() != Strategy::batched) columns_.download();
  } catch (const NeedsCpu& failure) {
    // The items have had their effects, so the CPU must not run them again.
    throw Error(failure.cause(), failure.what());
  }
  choice_.kernel().setbacks.store(0, std::memory_order_relaxed);
  plan_.long_waits = 0;
  loaded_->plan = plan_;
  result_.done = items_.end;
  result_.report.note = compiled().note;
  if (request_.wants_line) result_.line = compiled().line;
  if (request_.wants_blocks) result_.blocks = blocks_.all_pages();
  result_.why_copied = blocks_.why_copied();
  // Where allocations are not followed, there are no blocks to give a reason.
  if (result_.why_copied == nullptr && !is_tracking && workspace_.memory.bytes_up >= Block::least_span &&
      columns_.empty())
    result_.why_copied = why_no_faults();
  result_.has_placed_blocks = blocks_.has_placed();
  log_->replay();
  return true;
}

}  // namespace ferry::runtime
