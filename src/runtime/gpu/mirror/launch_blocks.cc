#include "runtime/gpu/mirror/launch_blocks.hpp"

#include <utility>

#include "runtime/memory/admission.hpp"
#include "runtime/memory/residency.hpp"

namespace ferry::runtime {
namespace {

constexpr std::uint64_t largest_taken_on_sight = 64 << 20;
constexpr std::uint64_t least_table = 1 << 20;
constexpr std::uint64_t most_bytes_per_item = 1024;

Interval hull(Interval first, Interval second) {
  return {std::min(first.begin, second.begin), std::max(first.end, second.end)};
}

bool is_expected(const Block& block) {
  const Residency* residency = block.residency;
  return block.kind == Block::array || block.is_resident ||
         (residency != nullptr && residency->history.promises != 0);
}

}  // namespace

Interval LaunchBlocks::Use::present() const { return is_whole ? block->pages : hull(read, written); }

Interval LaunchBlocks::Use::to_save() const {
  return is_taken && !is_empty(at_risk()) && !Residency::of(*block).is_blank() ? at_risk() : Interval{};
}

LaunchBlocks::LaunchBlocks(Workspace& workspace, Address context, std::uint64_t items, bool may_take_more)
    : workspace_(workspace),
      launch_(workspace.memory.launch()),
      context_(context),
      items_(items),
      may_take_more_(may_take_more) {}

LaunchBlocks::~LaunchBlocks() {
  try {
    if (is_held_) undo();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a broken device fails the next use too
  }
  release();
}

LaunchBlocks::Use* LaunchBlocks::find(const Block* block) const {
  const auto next = std::ranges::lower_bound(uses_, block, {}, [](const auto& use) { return use->block; });
  return next != uses_.end() && (*next)->block == block ? next->get() : nullptr;
}

LaunchBlocks::Use& LaunchBlocks::use_of(Block& block) {
  const auto next = std::ranges::lower_bound(uses_, &block, {}, [](const auto& use) { return use->block; });
  if (next != uses_.end() && (*next)->block == &block) return **next;
  return **uses_.insert(next, std::make_unique<Use>(&block, block.life));
}

/// An ordinary block must leave room for a copy of itself, and for what other launches copy.
bool LaunchBlocks::make_room_for(const Block& block) {
  DeviceMemory& memory = workspace_.memory;
  const std::uint64_t size = size_of(block.pages);
  if (block.kind == Block::array) return memory.try_mirror(block.pages);
  while (memory.available() < joining_bytes_ + size + std::max(size, memory.capacity() / 8)) {
    if (!memory.evict_idle_block()) return false;
  }
  joining_bytes_ += size;
  return true;
}

/// Whether there are items enough to use all of it, which rounds of misses would take long to find out.
bool LaunchBlocks::is_dense(const Block& block) const {
  return size_of(block.pages) / most_bytes_per_item <= items_;
}

/// A sparse use is one by checked accesses, which need all of the block there.
LaunchBlocks::Use& LaunchBlocks::decide(Block& block, bool is_sparse) {
  Use& use = use_of(block);
  if (use.is_taken || use.is_borrowed) return use;
  const bool is_new = !is_expected(block);
  // A closure on the heap is small, so this is the stack of a fiber, which could not take a signal.
  if (is_new && contains(block.pages, context_)) block.bar = "it holds a loop's closure, and may be a stack";
  // A small object that only pointers lead to may hold anything, such as a lock or a file's name.
  if (is_new && is_sparse && block.small_size != 0) return borrow(use, nullptr), use;
  const std::uint64_t size = size_of(block.pages);
  // A table that is copied needs a twin, and another upload to stay.
  const bool is_table = is_sparse && size >= least_table && is_dense(block);
  const char* why = runtime::why_copied(block, launch_, is_table);
  if (why == nullptr && is_new && !may_take_more_) why = "the loop's data does not fit the device";
  if (why == nullptr && is_new && is_sparse && !is_table && size > largest_taken_on_sight &&
      Residency::of(block).history.copied_bytes < size / 8) {
    why = "the loop uses little of it";
  }
  if (why == nullptr && !workspace_.memory.keeps(block.span()) && !make_room_for(block))
    why = "the device has no room to keep it";
  why == nullptr ? take(use) : borrow(use, why);
  return use;
}

void LaunchBlocks::take(Use& use) {
  use.is_taken = true;
  use.is_whole = use.is_whole || use.block->kind == Block::array;
  add_to(taken_spans_, use.block->span());
}

void LaunchBlocks::borrow(Use& use, const char* why) {
  if (std::exchange(use.is_taken, false)) remove_from(taken_spans_, use.block->span());
  use.is_borrowed = true;
  borrowed_.add_whole(*use.block);
  if (why_copied_ == nullptr) why_copied_ = why;
}

// A guarded access to a small array may have a range that runs over blocks which are nothing to this loop.
void LaunchBlocks::consider(Interval extent) {
  for_each_block_in(extent, [&](Block& block) {
    const std::uint64_t inside = size_of(intersection(extent, block.span()));
    const bool has_margins = block.span() != block.pages;
    const Address lowest = block.span().begin - (has_margins ? 0 : size_of(block.pages) / 16);
    const std::uint64_t least_range = (block.small_size != 0 ? block.small_size : Block::least_span) / 4;
    const bool is_about_it =
        extent.begin >= lowest && inside >= least_range && 4 * inside >= 3 * size_of(extent);
    if (is_about_it || is_expected(block)) decide(block, false);
  });
}

bool LaunchBlocks::add_range(Interval extent, bool is_written) {
  for_each_block_in(extent, [&](Block& block) {
    Use& use = use_of(block);
    if (!use.is_taken) return use.is_borrowed ? void() : borrow(use, nullptr);
    use.is_guess = false;
    workspace_.memory.mirror(intersection(extent, block.span()));
    Interval& pages = is_written ? use.written : use.read;
    if (overlap(extent, block.pages)) pages = hull(pages, intersection(pages_around(extent), block.pages));
  });
  return covers(taken_spans_, extent);
}

bool LaunchBlocks::add_checked(Address address, bool was_missed) {
  Block* block = block_at(address);
  if (block == nullptr || !contains(block->pages, address)) return false;
  Use& use = decide(*block, true);
  use.is_found = use.is_found || was_missed;
  use.is_guess = false;
  use.is_whole = true;
  return use.is_taken;
}

bool LaunchBlocks::allow_stores(Address address) {
  Use* use = find(block_at(address));
  if (use == nullptr || !use->is_taken || !contains(use->block->pages, address)) return false;
  use->is_whole = use->takes_stores = true;
  return true;
}

bool LaunchBlocks::takes_stores(Address address) const {
  const Use* use = find(block_at(address));
  return use != nullptr && use->is_taken && use->takes_stores && contains(use->block->pages, address);
}

void LaunchBlocks::add_found(const std::vector<FoundBlock>& earlier) {
  for (const auto [block, life, is_stored_to] : earlier) {
    if (block->life != life) continue;
    const bool is_new = find(block) == nullptr;
    // It has gone on to other work, on the host or on another device.
    const Residency* residency = block->residency;
    if (is_new &&
        (residency->history.last_use == 0 ||
         (block->kind == Block::array && (block->pins != 0 || !workspace_.memory.keeps(block->span()))))) {
      continue;
    }
    Use& use = decide(*block, true);
    use.is_guess = use.is_guess || is_new;
    use.is_found = use.is_whole = true;
    use.takes_stores = use.takes_stores || is_stored_to;
  }
}

std::vector<FoundBlock> LaunchBlocks::found() const {
  std::vector<FoundBlock> blocks;
  for (const auto& use : uses_) {
    if (use->is_found && (use->is_taken || use->is_borrowed))
      blocks.push_back({use->block, use->life, use->takes_stores});
  }
  return blocks;
}

void LaunchBlocks::borrow_idle(Interval interval, std::uint64_t longest) {
  for_each_block_in(interval, [&](Block& block) {
    if (find(&block) == nullptr && !is_expected(block) && size_of(block.pages) <= longest)
      borrow(use_of(block), nullptr);
  });
}

Intervals LaunchBlocks::copyable(Interval interval) const {
  Intervals others;
  for_each_block_in(interval, [&](Block& block) {
    // An index just past a std::vector does no harm on the host, but one past an Array is an error.
    if (const Use* use = find(&block); use == nullptr || !use->is_borrowed)
      add_to(others, block.kind == Block::array ? block.span() : block.pages);
  });
  return without({interval}, others);
}

bool LaunchBlocks::is_plain(Interval interval) const {
  const Use* use = find(block_at(interval.begin));
  return use != nullptr && use->is_borrowed && use->block->bar == nullptr &&
         use->block->kind != Block::promised && contains(use->block->span(), interval);
}

Interval LaunchBlocks::borrowed_at(Address address) const {
  const Use* use = find(block_at(address));
  return use != nullptr && use->is_borrowed ? use->block->pages : Interval{};
}

Intervals LaunchBlocks::dense_borrowed() const {
  Intervals dense;
  for (const auto& use : uses_) {
    if (use->is_borrowed && use->is_whole && is_dense(*use->block)) dense.push_back(use->block->pages);
  }
  return dense;
}

void LaunchBlocks::note_copied(const Intervals& copied) {
  for (const auto& use : uses_) {
    if (use->is_borrowed && use->is_whole)
      Residency::of(*use->block).history.copied_bytes = size_of(within(copied, use->block->pages));
  }
}

bool LaunchBlocks::is_ready(const Use& use) const {
  const Residency& residency = Residency::of(*use.block);
  return use.block->life == use.life && why_held_by_host(*use.block) == nullptr &&
         (is_empty(use.present()) ? residency.is_on(workspace_.memory)
                                  : residency.is_current(workspace_.memory, use.present()));
}

bool LaunchBlocks::hold(Use& use, const std::function<const Intervals&()>& overwritten) {
  Block& block = *use.block;
  Residency& residency = Residency::of(block);
  DeviceMemory& memory = workspace_.memory;
  if (is_empty(use.at_risk())) {
    residency.mutex.lock_shared();
    use.lock = Lock::shared;
    if (is_ready(use)) return true;
    residency.mutex.unlock_shared();
  }
  residency.mutex.lock();
  use.lock = Lock::exclusive;
  if (is_ready(use)) return true;

  const bool is_dead = block.life != use.life;
  const bool was_resident = is_dead || block.is_resident.exchange(true);
  const bool has_left = use.is_guess && was_resident && 2 * residency.bytes_on(memory) < size_of(block.pages);
  if (is_dead || has_left || why_held_by_host(block) != nullptr) {
    if (!was_resident) block.is_resident = false;
    return false;
  }
  if (!residency.is_on(memory)) {
    residency.join(memory, should_guard());
    has_placed_ = true;
  }
  if (is_empty(use.present())) return true;
  memory.mirror(use.present());
  Intervals needed = without({use.present()}, overwritten());
  add_to(needed, use.read);
  const bool holds_zeros = block.zeros_at.exchange(0) == count_host_loops();
  for (const Interval pages : needed) residency.place(memory, pages, holds_zeros);
  return true;
}

bool LaunchBlocks::hold(bool has_checks, const std::function<Intervals()>& find_overwritten) {
  std::optional<Intervals> overwritten;
  const auto overwritten_pages = [&]() -> const Intervals& {
    if (overwritten) return *overwritten;
    overwritten.emplace();
    for (const Interval bytes : has_checks ? Intervals() : find_overwritten())
      add_to(*overwritten, pages_within(bytes));
    return *overwritten;
  };
  for (const auto& use : uses_) {
    if (!use->is_taken) continue;
    // Checked accesses are likely to go where the ranges do.
    if (has_checks && size_of(use->block->pages) <= 4 * size_of(use->present())) use->is_whole = true;
    if (hold(*use, std::cref(overwritten_pages))) continue;
    release();
    if (use->is_guess || use->block->life != use->life) {
      *use = {use->block, use->block->life};
      list_taken_spans();
    } else {
      borrow(*use, why_held_by_host(*use->block));
    }
    return false;
  }
  return is_held_ = true;
}

void LaunchBlocks::list_taken_spans() {
  taken_spans_.clear();
  for (const auto& use : uses_) {
    if (use->is_taken) add_to(taken_spans_, use->block->span());
  }
}

void LaunchBlocks::release() noexcept {
  for (const auto& use : uses_) {
    const Lock lock = std::exchange(use->lock, Lock::none);
    if (lock == Lock::shared) use->block->residency.load()->mutex.unlock_shared();
    if (lock == Lock::exclusive) use->block->residency.load()->mutex.unlock();
  }
  is_held_ = is_saved_ = false;
}

void LaunchBlocks::save() {
  std::uint64_t total = 0;
  for (const auto& use : uses_) total += size_of(use->to_save());
  Address place = workspace_.scratch().saved.reserve(total);
  for (const auto& use : uses_) {
    workspace_.memory.copy_from_mirror(place, use->to_save());
    place += size_of(use->to_save());
  }
  is_saved_ = true;
}

void LaunchBlocks::undo() {
  Address place = workspace_.scratch().saved.address();
  for (const auto& use : uses_) {
    if (!is_saved_) break;
    workspace_.memory.copy_to_mirror(use->to_save(), place);
    place += size_of(use->to_save());
  }
  release();
}

void LaunchBlocks::commit() {
  is_saved_ = false;
  for (const auto& use : uses_) {
    if (!use->is_taken) continue;
    Residency& residency = Residency::of(*use->block);
    if (!is_empty(use->at_risk()) &&
        (!use->needs_marks() || workspace_.scratch().pages.has_dirty(use->block->pages)))
      residency.note_written(workspace_.memory, use->at_risk());
    use->joins = residency.joins();
    use->writes = residency.writes();
  }
  release();
}

void LaunchBlocks::describe(PageTable& table) const {
  for (const auto& use : uses_) {
    const abi::PageState if_writable = use->is_guess ? abi::PageState::clean : abi::PageState::dirty;
    if (use->is_taken) table.set(use->present(), use->takes_stores ? if_writable : abi::PageState::read_only);
  }
}

std::vector<abi::Window> LaunchBlocks::windows(const Intervals& frozen) const {
  std::vector<abi::Window> windows;
  for (const auto& use : uses_) {
    const Interval pages = use->present();
    const bool is_writable = use->takes_stores && !use->is_guess && within(frozen, pages).empty();
    if (use->is_taken) windows.push_back({pages.begin, size_of(pages), is_writable ? size_of(pages) : 0});
  }
  return windows;
}

Intervals LaunchBlocks::needing_marks() const {
  Intervals pages;
  for (const auto& use : uses_) {
    if (use->needs_marks()) pages.push_back(use->block->pages);
  }
  return pages;
}

std::optional<std::vector<SettledBlock>> LaunchBlocks::settled(const Intervals& indices) const {
  std::vector<SettledBlock> blocks;
  blocks.reserve(uses_.size());
  for (const auto& use : uses_) {
    if (!use->is_taken) return std::nullopt;
    const bool has_indices =
        std::ranges::any_of(indices, [&](Interval bytes) { return overlap(bytes, use->block->span()); });
    blocks.push_back({use->block, use->present(), use->written, use->joins,
                      has_indices ? std::optional(use->writes) : std::nullopt});
  }
  return blocks;
}

Intervals LaunchBlocks::all_pages() const {
  Intervals all;
  all.reserve(uses_.size());
  for (const auto& use : uses_) all.push_back(use->block->pages);
  return all;
}

}  // namespace ferry::runtime
