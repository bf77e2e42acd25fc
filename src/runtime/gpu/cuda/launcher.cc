#include "runtime/gpu/cuda/launcher.hpp"

#include <algorithm>
#include <utility>

namespace ferry::runtime::cuda {
namespace {

// These bound the work that a host which turns to something else leaves undone.
constexpr double longest_kernel_seconds = 25e-6;
constexpr double longest_pause_seconds = 50e-6;
constexpr double most_held_seconds = 400e-6;

constexpr unsigned least_burst = 8;  // a step that waits sooner is better off with its kernels under way
constexpr std::size_t usual_bundle = 16;
constexpr std::size_t largest_bundle = 48;
constexpr std::size_t least_graph = 4;
constexpr unsigned sightings_for_graph = 3;
constexpr std::size_t most_bundles = 512;
constexpr std::uint64_t bundles_until_stale = 8 * most_bundles;

/// It points into its arguments.
KernelNode node_for(const Grid& grid, void*& parameter) {
  return {grid.function, {grid.blocks, 1, 1}, {grid.block_threads, 1, 1}, grid.shared_bytes, &parameter};
}

}  // namespace

void Launcher::launch(const Grid& grid, std::span<const std::uint64_t> words) {
  void* parameter = const_cast<std::uint64_t*>(words.data());
  check(driver_.launch(grid.function, grid.blocks, 1, 1, grid.block_threads, 1, 1, grid.shared_bytes, stream_,
                       &parameter, nullptr),
        "start the kernel");
}

void Launcher::start(const Grid& grid, std::span<const std::uint64_t> words) {
  send_held();
  launch(grid, words);
}

void Launcher::start_or_hold(const Grid& grid, std::span<const std::uint64_t> words, double seconds,
                             double now) {
  const std::scoped_lock lock(mutex_);
  if (now - std::exchange(last_start_, now) > longest_pause_seconds) end_burst();
  const unsigned burst = burst_.load(std::memory_order_relaxed);
  burst_.store(std::min(burst + 1, least_burst), std::memory_order_relaxed);
  if (burst < least_burst || seconds > longest_kernel_seconds) {
    send();
    return launch(grid, words);
  }
  hold(grid, words);
  held_seconds_ += seconds;
}

void Launcher::hold(const Grid& grid, std::span<const std::uint64_t> words) {
  // A cycle of kernels is cut at the same one wherever it was entered, so its bundles repeat.
  const auto is_later = [&](const Grid& held) { return !std::less()(held.function, grid.function); };
  if ((held_.size() >= usual_bundle && std::ranges::all_of(held_, is_later)) ||
      held_.size() == largest_bundle || held_seconds_ > most_held_seconds) {
    send();
  }
  if (held_words_.size() == held_.size()) held_words_.emplace_back();
  held_words_[held_.size()].assign(words.begin(), words.end());
  held_.push_back(grid);
  holds_any_.store(true, std::memory_order_release);
}

void Launcher::send_held() {
  if (!holds_any_.load(std::memory_order_acquire)) return;
  const std::scoped_lock lock(mutex_);
  send();
}

void Launcher::send() {
  Bundle* bundle = held_.size() >= least_graph ? find_bundle() : nullptr;
  if (bundle != nullptr && launch_graph(*bundle)) held_.clear();
  while (!held_.empty()) {
    launch(held_.front(), held_words_.front());
    std::rotate(held_words_.begin(), held_words_.begin() + 1, held_words_.begin() + std::ssize(held_));
    held_.erase(held_.begin());
  }
  held_seconds_ = 0;
  holds_any_.store(false, std::memory_order_release);
}

/// Null unless it has a graph.
Launcher::Bundle* Launcher::find_bundle() {
  if (++bundles_sent_ % bundles_until_stale == 0) {
    for (auto entry = bundles_.begin(); entry != bundles_.end();) {
      const bool is_stale = entry->second.last_seen + bundles_until_stale < bundles_sent_;
      if (is_stale) destroy_graph(entry->second);
      entry = is_stale ? bundles_.erase(entry) : std::next(entry);
    }
  }
  if (bundles_.size() == most_bundles && !bundles_.contains(held_)) return nullptr;
  Bundle& bundle = bundles_[held_];
  bundle.last_seen = bundles_sent_;
  if (++bundle.sightings == sightings_for_graph && !build_graph(bundle)) destroy_graph(bundle);
  return bundle.executable != nullptr ? &bundle : nullptr;
}

bool Launcher::build_graph(Bundle& bundle) {
  bundle.words.assign(held_words_.begin(), held_words_.begin() + std::ssize(held_));
  bundle.nodes.resize(held_.size());
  if (driver_.create_graph(&bundle.graph, 0) != 0) return false;
  for (std::size_t k = 0; k < held_.size(); ++k) {
    void* parameter = bundle.words[k].data();
    const KernelNode node = node_for(held_[k], parameter);
    const Handle* before = k != 0 ? &bundle.nodes[k - 1] : nullptr;
    if (driver_.add_kernel_node(&bundle.nodes[k], bundle.graph, before, k != 0 ? 1 : 0, &node) != 0)
      return false;
  }
  return driver_.instantiate_graph(&bundle.executable, bundle.graph, 0) == 0;
}

bool Launcher::launch_graph(Bundle& bundle) {
  for (std::size_t k = 0; k < held_.size(); ++k) {
    if (bundle.words[k] == held_words_[k]) continue;
    void* parameter = held_words_[k].data();
    const KernelNode node = node_for(held_[k], parameter);
    if (driver_.set_kernel_node(bundle.executable, bundle.nodes[k], &node) != 0) return false;
    bundle.words[k] = held_words_[k];
  }
  return driver_.launch_graph(bundle.executable, stream_) == 0;
}

/// The driver lets one that is running finish.
void Launcher::destroy_graph(Bundle& bundle) const {
  if (Handle executable = std::exchange(bundle.executable, nullptr)) driver_.destroy_executable(executable);
  if (Handle graph = std::exchange(bundle.graph, nullptr)) driver_.destroy_graph(graph);
}

void Launcher::forget_bundles() noexcept {
  const std::scoped_lock lock(mutex_);
  for (auto& [grids, bundle] : bundles_) destroy_graph(bundle);
  bundles_.clear();
}

}  // namespace ferry::runtime::cuda
