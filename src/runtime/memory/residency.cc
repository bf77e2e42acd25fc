#include "runtime/memory/residency.hpp"

#include <memory>
#include <mutex>
#include <set>

#include "runtime/memory/host_traffic.hpp"

namespace ferry::runtime {
namespace {

// Linux allows a process 65,530 mappings. A guarded block costs two, and so does each separate piece of one.
constexpr std::size_t most_guarded = 8192;
constexpr unsigned most_scattered_faults = 8192;
constexpr unsigned most_faults_in_block = 512;

constexpr std::uint64_t bytes_worth_a_fault = 256 << 10;  // these take about as long to copy
constexpr std::uint64_t least_sequential_piece = 64 << 10;
constexpr std::uint64_t least_renewed = 16 << 20;  // small pages would double the time of fetching more
constexpr std::uint64_t sequential_growth = 8;
constexpr std::size_t most_extremes = 1024;

struct ResidentList {
  std::mutex mutex;
  std::set<Block*> guarded;
  std::set<Block*> unguarded;
};

/// Never destroyed, since blocks die while the process exits.
ResidentList& resident_list() {
  static ResidentList& list = *new ResidentList;
  return list;
}

constinit std::atomic<std::size_t> guarded_count = 0;
constinit std::atomic<std::size_t> unguarded_count = 0;
constinit std::atomic<unsigned> scattered_faults = 0;
// Counted once the pages are open. A thread that saw the new count and then faulted would take its fault for
// a real one.
constinit std::atomic<std::uint64_t> openings = 0;

void set_listed(Block& block, bool is_guarded, bool is_listed) {
  ResidentList& list = resident_list();
  const std::scoped_lock lock(list.mutex);
  std::set<Block*>& blocks = is_guarded ? list.guarded : list.unguarded;
  is_listed ? void(blocks.insert(&block)) : void(blocks.erase(&block));
  (is_guarded ? guarded_count : unguarded_count) = blocks.size();
}

}  // namespace

Residency& Residency::of(Block& block) {
  Residency* known = block.residency;
  if (known != nullptr) return *known;
  std::unique_ptr<Residency> made(new Residency(block));
  return block.residency.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
}

const Residency::Replica* Residency::replica_on(const Store& store) const {
  const auto found = std::ranges::find(replicas_, &store, &Replica::store);
  return found != replicas_.end() ? &*found : nullptr;
}

Residency::Replica& Residency::replica_on(const Store& store) {
  return *std::ranges::find(replicas_, &store, &Replica::store);
}

Intervals Residency::on_any_device(Interval pages) const {
  Intervals all;
  for (const Replica& replica : replicas_) {
    for (const Interval part : within(replica.current, pages)) add_to(all, part);
  }
  return all;
}

void Residency::download(Interval pages, HostRights rights) {
  for (const Interval stale : within(stale_, pages)) {
    for (const Replica& replica : replicas_) {
      for (const Interval part : within(replica.current, stale)) {
        const auto fill = [&](void* place) { replica.store->download(place, part); };
        is_guarded_ ? install(part, rights, fill) : fill(pointer_to(part.begin));
        ++openings;
        remove_from(stale_, part);
      }
    }
  }
}

void Residency::bring_home(Interval pages, bool for_writing) {
  has_dropped_ = false;
  if (is_blank_) {
    for_writing = true;
    remove_from(stale_, pages);
  }
  const Stopwatch stopwatch;
  const Intervals stale = within(stale_, pages);
  if (!for_writing) {
    taken_back_ += size_of(stale);
    download(pages, HostRights::read);
    return note_taken_back(size_of(stale), stopwatch);
  }
  count_write(pages);
  const Intervals held = on_any_device(pages);
  taken_back_ += size_of(held);
  download(pages, HostRights::write);
  for (const Interval part : without(held, stale)) {
    if (is_guarded_) protect(part, HostRights::write);
    ++openings;
  }
  for (Replica& replica : replicas_) remove_from(replica.current, pages);
  note_taken_back(size_of(held), stopwatch);
}

/// One page, unless the faults are sequential, or have been so many that the whole block is cheaper.
Interval Residency::piece_around(Address address, Intervals& faulted) {
  const Interval page = pages_around({address, address + 1});
  ++faults_;
  if (++scattered_faults > most_scattered_faults || faults_ > most_faults_in_block ||
      (faults_ > 4 && faults_ * bytes_worth_a_fault > size_of(block_.pages))) {
    return block_.pages;
  }
  const auto grown = [&](Address neighbour) {
    const std::uint64_t run = size_of(interval_at(faulted, neighbour));
    return run == 0 ? 0 : std::max(least_sequential_piece, sequential_growth * run);
  };
  const std::uint64_t upwards = grown(page.begin - 1);
  const std::uint64_t downwards = upwards != 0 ? 0 : grown(page.end);
  const Interval piece =
      intersection(block_.pages, {page.begin - std::min(downwards, page.begin), page.end + upwards});
  add_to(faulted, piece);
  return piece;
}

bool Residency::serve_fault(Address address, bool is_write) {
  if (!is_guarded_ || on_any_device({address, address + 1}).empty()) return false;
  // Not every system says which kind of access it was, but a page that can be read faults only for a write.
  is_write = is_write || !covers(stale_, {address, address + 1});
  bring_home(piece_around(address, is_write ? faulted_writes_ : faulted_reads_), is_write);
  return true;
}

void Residency::evict() {
  const Stopwatch stopwatch;
  const std::uint64_t bytes = is_blank_ ? 0 : size_of(stale_);
  if (bytes != 0) download(block_.pages, HostRights::write);
  note_taken_back(bytes, stopwatch);
  discard();
}

void Residency::discard() {
  is_blank_ = has_dropped_ = false;
  if (!replicas_.empty()) {
    if (is_guarded_) protect(block_.pages, HostRights::write);
    ++openings;
    for (const Replica& replica : replicas_) replica.store->forget(block_.span());
    set_listed(block_, is_guarded_, false);
  }
  replicas_.clear();
  stale_.clear();
  extremes_.clear();
  note_round();
  taken_back_ = placed_ = 0;
  block_.is_resident = false;
}

void Residency::make_blank() {
  if (replicas_.size() != 1 || !is_guarded_) return discard();
  // The next owner will probably write them on the device too, and then no protection has to change.
  Replica& only = replicas_.front();
  for (const Interval part : Intervals(only.current)) note_written(*only.store, part);
  is_blank_ = true;
}

void Residency::drop_unused_pages() {
  if (!std::exchange(has_dropped_, !replicas_.empty())) drop_pages(block_.pages);
}

Intervals Residency::fill_on_device(Interval bytes, unsigned char value) {
  if (!is_guarded_ || replicas_.size() != 1) return {bytes};
  Store& store = *replicas_.front().store;
  const Intervals parts = within(replicas_.front().current, bytes);
  for (const Interval part : parts) {
    store.fill(part, value);
    note_written(store, pages_around(part));
  }
  return without({bytes}, parts);
}

std::optional<Extremes> Residency::extremes(const Integers& integers) {
  if (const auto known = extremes_.find(integers); known != extremes_.end()) return known->second;
  Extremes all;
  Intervals left{pages_around(integers.bytes)};
  for (const Replica& replica : replicas_) {
    for (const Interval pages : left) {
      for (const Interval part : within(replica.current, pages))
        all.add(replica.store->scan(integers.on(part)));
    }
    left = without(left, replica.current);
  }
  for (const Interval pages : left) {
    const std::optional<Extremes> found = scan_host(integers.on(pages));
    if (!found) return std::nullopt;
    all.add(*found);
  }
  if (extremes_.size() == most_extremes) extremes_.clear();
  if (left.empty()) extremes_.emplace(integers, all);
  return all;
}

void Residency::wait_for_devices() const {
  for (const Replica& replica : replicas_) replica.store->wait();
}

void Residency::count_write(Interval written) {
  ++writes_;
  std::erase_if(extremes_, [&](const auto& entry) { return overlap(entry.first.bytes, written); });
}

void Residency::join(Store& store, bool is_guarded) {
  if (replicas_.empty()) {
    is_guarded_ = is_guarded;
    set_listed(block_, is_guarded_, true);
  }
  ++joins_;
  store.keep(block_.span());
  replicas_.push_back({&store, {}});
}

std::uint64_t Residency::bytes_on(const Store& store) const {
  const Replica* replica = replica_on(store);
  return replica != nullptr ? size_of(replica->current) : 0;
}

bool Residency::is_current(const Store& store, Interval pages) const {
  const Replica* replica = replica_on(store);
  return replica != nullptr && covers(replica->current, pages);
}

Intervals Residency::missing_from(const Store& store, Interval pages) const {
  return without({pages}, replica_on(store)->current);
}

void Residency::note_round() {
  faulted_reads_.clear();
  faulted_writes_.clear();
  scattered_faults -= std::exchange(faults_, 0);
}

void Residency::place(Store& store, Interval pages, bool are_zeros) {
  for (const Interval missing : missing_from(store, pages)) {
    is_blank_ = false;
    download(missing, HostRights::read);
    const Intervals writable = without({missing}, on_any_device(missing));
    for (const Interval part : is_guarded_ ? writable : Intervals()) protect(part, HostRights::read);
    try {
      are_zeros ? store.fill(missing, 0) : store.upload(missing);
    } catch (...) {
      for (const Interval part : is_guarded_ ? writable : Intervals()) protect(part, HostRights::write);
      ++openings;
      throw;
    }
    add_to(replica_on(store).current, missing);
  }
  placed_ = size_of(replica_on(store).current);
  note_round();
}

void Residency::note_written(Store& store, Interval pages) {
  is_blank_ = false;
  count_write(pages);
  if (faults_ != 0) note_round();
  if (replicas_.size() == 1 && covers(stale_, pages)) return;
  for (const Interval part : is_guarded_ ? without({pages}, stale_) : Intervals()) {
    const bool renews = size_of(part) >= least_renewed && !std::exchange(block_.has_huge_pages, true);
    renews ? renew_pages(part) : protect(part, HostRights::none);
  }
  add_to(stale_, pages);
  for (Replica& replica : replicas_) {
    replica.store == &store ? add_to(replica.current, pages) : remove_from(replica.current, pages);
  }
  placed_ = size_of(replica_on(store).current);
}

bool Residency::was_mostly_taken_back() {
  return taken_back_.load(std::memory_order_relaxed) != 0 && 2 * taken_back_.exchange(0) > placed_;
}

std::vector<Block*> resident_blocks(bool only_unguarded) {
  if (unguarded_count == 0 && (only_unguarded || guarded_count == 0)) return {};
  ResidentList& list = resident_list();
  const std::scoped_lock lock(list.mutex);
  std::vector<Block*> blocks(list.unguarded.begin(), list.unguarded.end());
  if (!only_unguarded) blocks.insert(blocks.end(), list.guarded.begin(), list.guarded.end());
  return blocks;
}

bool has_resident_blocks() { return guarded_count != 0 || unguarded_count != 0; }

bool can_guard_another() { return guarded_count < most_guarded; }

std::uint64_t count_openings() { return openings; }

}  // namespace ferry::runtime
