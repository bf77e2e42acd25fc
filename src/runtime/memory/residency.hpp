// Where each page of a block is current: on the host, on some devices, or on both. Nothing else knows that.
//
// The pages of a *guarded* block are protected to match, so that the host's touch is a fault (faults.hpp):
//
//   current on        the host may
//   the host alone    read and write
//   both              read
//   one device        do neither
#pragma once

#include <map>
#include <shared_mutex>
#include <utility>

#include "runtime/memory/block.hpp"
#include "runtime/memory/extremes.hpp"
#include "runtime/memory/protection.hpp"

namespace ferry::runtime {

/// A device's mirror, as far as blocks need it. Addresses are the host's.
class Store {
 public:
  /// From `keep` until `forget`, whatever is mirrored in the span stays.
  virtual void keep(Interval span) = 0;
  virtual void forget(Interval span) noexcept = 0;
  virtual void upload(Interval pages) = 0;
  /// Any thread may call these four. They come after whatever the device has been given.
  virtual void download(void* to, Interval pages) = 0;
  virtual void fill(Interval bytes, unsigned char value) = 0;
  virtual Extremes scan(const Integers& integers) = 0;
  virtual void wait() = 0;

 protected:
  ~Store() = default;
};

/// What launches have seen of a block, from which it earns its stay (admission.hpp).
struct BlockHistory {
  std::atomic<std::uint64_t> copied_bytes = 0;  // by the latest launch that copied it
  std::atomic<std::uint64_t> last_use = 0;      // on the clock of launches
  std::atomic<unsigned> launches_to_wait = 1;
  std::atomic<unsigned> strikes = 0;   // launches in a row before which the host took most of it
  std::atomic<unsigned> promises = 0;  // of ferry::Resident

  void clear() {
    copied_bytes = last_use = strikes = promises = 0;
    launches_to_wait = 1;
  }
};

class Residency {
 public:
  /// Made on first use.
  static Residency& of(Block& block);

  /// A round holds it, shared unless it may write. All that follows needs it, and unshared unless const.
  std::shared_mutex mutex;
  BlockHistory history;

  /// Makes the host's pages current, and for writing the only ones that are.
  void bring_home(Interval pages, bool for_writing);
  /// The same for a piece around the address. False if the host already has all rights there.
  bool serve_fault(Address address, bool is_write);
  /// Brings all of it home, and leaves the devices.
  void evict();
  /// Leaves the devices, and lets the contents go.
  void discard();
  /// Says that the contents do not matter until they are next written, as those of a new allocation.
  void make_blank();
  /// Gives back the host's memory behind a blank block.
  void drop_unused_pages();
  /// Sets bytes that a device has, there. Returns the others.
  Intervals fill_on_device(Interval bytes, unsigned char value);
  /// It moves no page. Nothing if the host cannot read those that only it has.
  std::optional<Extremes> extremes(const Integers& integers);

  void wait_for_devices() const;

  /// Makes the block resident, with no pages on that device yet.
  void join(Store& store, bool is_guarded);
  bool is_on(const Store& store) const { return replica_on(store) != nullptr; }
  std::uint64_t bytes_on(const Store& store) const;
  bool is_current(const Store& store, Interval pages) const;
  /// The block must be on that device.
  Intervals missing_from(const Store& store, Interval pages) const;
  /// `are_zeros` spares the upload.
  void place(Store& store, Interval pages, bool are_zeros);
  void note_written(Store& store, Interval pages);

  /// These count the times that a device has been given the block, and that either side has written to it.
  std::uint64_t joins() const { return joins_; }
  std::uint64_t writes() const { return writes_; }

  bool is_blank() const { return is_blank_; }
  bool is_guarded() const { return is_guarded_; }
  /// Whether the host has taken back most of what devices had, since this was last asked. It needs no lock.
  bool was_mostly_taken_back();

 private:
  struct Replica {
    Store* store;
    Intervals current;
  };

  explicit Residency(Block& block) : block_(block) {}

  const Replica* replica_on(const Store& store) const;
  Replica& replica_on(const Store& store);
  Intervals on_any_device(Interval pages) const;
  void download(Interval pages, HostRights rights);
  Interval piece_around(Address address, Intervals& faulted);
  void note_round();
  void count_write(Interval written);

  Block& block_;
  std::vector<Replica> replicas_;
  Intervals stale_;                        // on the host; each such page is current on exactly one device
  std::map<Integers, Extremes> extremes_;  // on pages that a device has, where every write is heard of
  std::uint64_t joins_ = 0;
  std::uint64_t writes_ = 0;
  bool is_guarded_ = false;
  bool is_blank_ = false;
  bool has_dropped_ = false;  // and no page has come home since

  // Since the latest round.
  Intervals faulted_reads_;
  Intervals faulted_writes_;
  unsigned faults_ = 0;
  std::atomic<std::uint64_t> taken_back_ = 0;
  std::atomic<std::uint64_t> placed_ = 0;
};

/// The blocks that are resident now, or just those that are not guarded.
std::vector<Block*> resident_blocks(bool only_unguarded = false);
bool has_resident_blocks();
/// Whether more blocks can be guarded. Each costs the process some of its limited mappings.
bool can_guard_another();
/// Counts the times that pages have become accessible again.
std::uint64_t count_openings();

}  // namespace ferry::runtime
