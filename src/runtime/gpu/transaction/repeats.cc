#include "runtime/gpu/transaction/repeats.hpp"

#include <algorithm>
#include <array>

#include "runtime/code/registry.hpp"
#include "runtime/memory/admission.hpp"

namespace ferry::runtime {
namespace {

constexpr std::size_t most_kernels = 4;
constexpr std::size_t most_launches = 64;                // of one kernel, as over the levels of a multigrid
constexpr std::uint64_t most_refilled_bytes = 64 << 10;  // of one block

bool has_ranges_of(const Repeatable& launch, std::uint64_t items, const std::vector<std::uint64_t>& words,
                   const std::vector<std::uint32_t>& range_words) {
  return launch.items == items &&
         std::ranges::all_of(range_words, [&](std::uint32_t k) { return words[k] == launch.words[k]; });
}

bool is_in_same_stay(const SettledBlock& settled) {
  const Residency& residency = *settled.block->residency;
  return residency.joins() == settled.joins && why_held_by_host(*settled.block) == nullptr &&
         settled.writes.value_or(residency.writes()) == residency.writes();
}

/// Locks the blocks one by one, for as long as each is as it was.
class Hold {
 public:
  Hold(std::span<const SettledBlock> blocks, const Store& store) : blocks_(blocks) {
    for (const SettledBlock& settled : blocks) {
      Residency& residency = *settled.block->residency;
      is_empty(settled.written) ? residency.mutex.lock_shared() : residency.mutex.lock();
      ++locked_;
      if (!is_in_same_stay(settled) || !residency.is_current(store, settled.present)) return;
    }
    is_whole_ = true;
  }
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;

  ~Hold() {
    for (const SettledBlock& settled : blocks_.first(locked_)) {
      std::shared_mutex& mutex = settled.block->residency.load()->mutex;
      is_empty(settled.written) ? mutex.unlock_shared() : mutex.unlock();
    }
  }

  explicit operator bool() const { return is_whole_; }

 private:
  std::span<const SettledBlock> blocks_;
  std::size_t locked_ = 0;
  bool is_whole_ = false;
};

/// Puts back the few pages that the host has written since, as for a source term. More may mean that a block
/// should leave, which a transaction decides. Returns whether it has moved any.
bool refill(std::span<const SettledBlock> blocks, Store& store) {
  bool has_moved = false;
  for (const SettledBlock& settled : blocks) {
    Residency& residency = *settled.block->residency;
    const std::scoped_lock lock(residency.mutex);
    if (!residency.is_on(store) || !is_in_same_stay(settled)) break;
    const std::uint64_t missing = size_of(residency.missing_from(store, settled.present));
    if (missing > std::min(most_refilled_bytes, size_of(settled.present) / 16)) break;
    if (missing != 0) residency.place(store, settled.present, false);
    has_moved = has_moved || missing != 0;
  }
  return has_moved;
}

}  // namespace

void Repeats::drop_if_outdated(const Workspace& workspace) {
  const std::pair now(Registry::instance().generation(), workspace.memory.backend().generation());
  if (std::exchange(generations_, now) != now) by_body_.clear();
}

void Repeats::add(detail::Body body, Repeatable launch, const Workspace& workspace) {
  drop_if_outdated(workspace);
  std::vector<OfKernel>& kernels = by_body_[body];
  auto own = std::ranges::find(kernels, launch.kernel,
                               [](const OfKernel& known) { return known.launches.front().kernel; });
  if (own == kernels.end()) {
    if (kernels.size() == most_kernels) kernels.pop_back();
    const abi::Kernel& compiled = launch.kernel->compiled();
    own = kernels.insert(kernels.begin(), {abi::words_of_ranges(compiled.recipe, compiled.premises), {}});
  }
  std::erase_if(own->launches, [&](const Repeatable& known) {
    return has_ranges_of(known, launch.items, launch.words, own->range_words);
  });
  if (own->launches.size() == most_launches) own->launches.erase(own->launches.begin());
  own->launches.push_back(std::move(launch));
}

bool Repeats::writes_frozen(const Repeatable& launch) const {
  return std::ranges::any_of(launch.blocks, [&](const SettledBlock& settled) {
    return !is_empty(settled.written) && std::ranges::any_of(arguments_.frozen, [&](Interval frozen) {
      return overlap(frozen, settled.block->span());
    });
  });
}

bool Repeats::try_queue(const Repeatable& launch, const detail::Tiling& tiling, Workspace& workspace) {
  const Hold hold(launch.blocks, workspace.memory);
  if (!hold || writes_frozen(launch)) return false;
  std::array<std::uint64_t, 2 + abi::max_words> parameters;
  std::ranges::copy(arguments_.words, &parameters[2]);
  static constexpr abi::Windows no_windows{};
  if (tiling.board != 0) workspace.memory.backend().zero(tiling.board, tiling.board_bytes);
  launch.code->enqueue({launch.block,
                        no_windows,
                        {parameters.data(), 2 + arguments_.words.size()},
                        launch.block.threads,
                        nullptr,
                        tiling.shared_bytes},
                       {0, launch.items});
  for (const SettledBlock& settled : launch.blocks) {
    Residency& residency = *settled.block->residency;
    residency.history.last_use.store(workspace.memory.launch(), std::memory_order_relaxed);
    if (!is_empty(settled.written)) residency.note_written(workspace.memory, settled.written);
  }
  return true;
}

bool Repeats::try_queue(const LaunchRequest& request, Workspace& workspace, LaunchResult& result) {
  drop_if_outdated(workspace);
  const auto kernels = by_body_.find(request.loop.body);
  if (kernels == by_body_.end()) return false;
  PageReader memory;
  for (const auto& [range_words, launches] : kernels->second) {
    if (!launches.front().kernel->read_words(request.loop, memory, arguments_)) continue;
    const auto same = std::ranges::find_if(launches, [&](const Repeatable& launch) {
      return has_ranges_of(launch, request.loop.count, arguments_.words, range_words);
    });
    if (same == launches.end()) continue;
    const auto queue = [&] { return try_queue(*same, request.tiling, workspace); };
    if (!queue() && !(refill(same->blocks, workspace.memory) && queue())) continue;
    result.done = request.loop.count;
    result.report.rounds = 1;
    result.finish = same->finish;
    if (request.wants_blocks) {
      result.blocks.reserve(same->blocks.size());
      for (const SettledBlock& settled : same->blocks) result.blocks.push_back(settled.block->pages);
    }
    return true;
  }
  return false;
}

}  // namespace ferry::runtime
