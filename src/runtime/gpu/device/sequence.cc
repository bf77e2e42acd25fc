#include "runtime/gpu/device/sequence.hpp"

#include <utility>

#include "runtime/gpu/transaction/transaction.hpp"

namespace ferry::runtime {

bool SequenceRunner::replace_loop() {
  const detail::Sequence& sequence = *request_.sequence;
  result_.items_replaced = sequence.replace(sequence.context, *this);
  if (result_.items_replaced == 0) {
    result_.report.items = 0;
    return false;
  }
  result_.done = request_.items.end;
  end();
  return true;
}

void SequenceRunner::follow_loop(Address column) {
  result_.report.items = request_.loop.count;
  result_.finish ? queued_.push_back(result_.finish) : void(waited_seconds_ = result_.report.kernel_seconds);
  request_.sequence->follow(request_.sequence->context, *this, column);
  end();
}

Address SequenceRunner::reserve(std::size_t bytes) {
  try {
    return workspace_.scratch().temporaries.reserve(bytes);
  } catch (const OutOfDeviceMemory&) {
    return 0;
  }
}

/// Whatever goes wrong here is met again by the plain loop, whose item means something to the user.
bool SequenceRunner::transact(const LaunchRequest& request, LaunchResult& result) {
  if (request.may_queue && repeats_.try_queue(request, workspace_, result)) return true;
  std::optional<Transaction> transaction;
  do {
    try {
      if (!transaction) transaction.emplace(request, device_, workspace_, result, nullptr, true);
      if (transaction->items().end != request.items.end || transaction->run()) return false;
    } catch (const Error& error) {
      if (error.cause() == Cause::internal) throw;
      return false;
    }
  } while (!transaction->commit());
  if (std::optional<Repeatable> launch = transaction->as_repeatable())
    repeats_.add(request.loop.body, std::move(*launch), workspace_);
  return true;
}

bool SequenceRunner::run(const detail::Loop& loop, const detail::Tiling& tiling) {
  // What the last kernel copied is not this one's.
  workspace_.memory.end_launch();
  LaunchResult kernel{0};
  const bool has_run = transact({.loop = loop,
                                 .items = {0, loop.count},
                                 .tiling = tiling,
                                 .may_queue = request_.may_queue,
                                 .wants_blocks = request_.wants_blocks,
                                 .wants_line = request_.wants_line},
                                kernel);
  result_.report.compilations += kernel.report.compilations;
  result_.report.compile_seconds += kernel.report.compile_seconds;
  has_run ? add(kernel, loop.count) : workspace_.memory.end_launch();
  return has_run;
}

void SequenceRunner::add(LaunchResult& kernel, std::size_t items) {
  Report& report = result_.report;
  if (report.items == 0) report.items = items;
  if (report.note.empty()) report.note = std::move(kernel.report.note);
  report.rounds = std::max(report.rounds, kernel.report.rounds);
  kernel.finish ? queued_.push_back(std::move(kernel.finish))
                : void(waited_seconds_ += kernel.report.kernel_seconds);
  if (result_.line.empty()) result_.line = std::move(kernel.line);
  for (const Interval block : kernel.blocks) {
    if (std::ranges::count(result_.blocks, block) == 0) result_.blocks.push_back(block);
  }
  if (result_.why_copied == nullptr) result_.why_copied = kernel.why_copied;
  result_.has_placed_blocks = result_.has_placed_blocks || kernel.has_placed_blocks;
}

void SequenceRunner::fetch(void* to, Address from, std::size_t bytes) {
  try {
    workspace_.memory.download(to, from, bytes);
  } catch (const NeedsCpu& failure) {
    // The items have had their effects, so the CPU must not run them again.
    throw Error(failure.cause(), failure.what());
  }
}

void SequenceRunner::end() {
  result_.report.kernel_seconds = waited_seconds_;
  result_.finish = nullptr;
  if (queued_.empty()) return;
  result_.finish = [seconds = waited_seconds_, queued = std::move(queued_)] {
    double total = seconds;
    for (const std::function<double()>& finish : queued) total += finish();
    return total;
  };
}

}  // namespace ferry::runtime
