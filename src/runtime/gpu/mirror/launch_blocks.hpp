// The blocks that one launch meets. It either *takes* a block, which then stays in the mirror, or *borrows*
// it, which keeps it on the host to be copied like any other memory.
//
// A taken block has no twin on the host, so what a round may write there is saved on the device instead.
#pragma once

#include <functional>
#include <memory>

#include "runtime/gpu/mirror/workspace.hpp"
#include "runtime/memory/host_access.hpp"

namespace ferry::runtime {

/// A block that only checked accesses found, for the next launch of the same kernel.
struct FoundBlock {
  Block* block;
  std::uint32_t life;
  bool is_stored_to;
};

/// A taken block, as a launch left it.
struct SettledBlock {
  Block* block;
  Interval present;
  Interval written;
  std::uint64_t joins;
  std::optional<std::uint64_t> writes;  // if its contents matter
};

class LaunchBlocks {
 public:
  /// Unless `may_take_more`, it takes no ordinary block that is not resident yet.
  LaunchBlocks(Workspace& workspace, Address context, std::uint64_t items, bool may_take_more);
  LaunchBlocks(const LaunchBlocks&) = delete;
  LaunchBlocks& operator=(const LaunchBlocks&) = delete;
  ~LaunchBlocks();

  /// Decides on the block that a range is about, if there is one. Every range comes here before any is added.
  void consider(Interval extent);
  /// For unchecked accesses. Returns whether taken blocks hold all of the extent.
  bool add_range(Interval extent, bool is_written);
  /// For checked accesses at the address. Returns whether its block is taken, which they may then read.
  bool add_checked(Address address, bool was_missed);
  /// Lets checked stores into the taken block at the address. False if there is none, or they were let in.
  bool allow_stores(Address address);
  bool takes_stores(Address address) const;
  void add_found(const std::vector<FoundBlock>& earlier);
  std::vector<FoundBlock> found() const;

  /// Merged. No copy may go there.
  const Intervals& taken_spans() const { return taken_spans_; }
  /// Borrows the blocks there that are neither resident nor longer than that.
  void borrow_idle(Interval interval, std::uint64_t longest);
  /// The parts of the interval that may be copied: all but blocks that are not borrowed.
  Intervals copyable(Interval interval) const;
  /// Whether the interval lies in a borrowed block that is known to be plain memory.
  bool is_plain(Interval interval) const;
  /// The pages of the borrowed block at the address, if any.
  Interval borrowed_at(Address address) const;
  /// The borrowed blocks that checked accesses are likely to use throughout.
  Intervals dense_borrowed() const;
  void note_copied(const Intervals& copied);

  /// Locks the taken blocks and makes them current on the device, but for pages that the items overwrite.
  /// False if the host has meanwhile claimed one, which is then borrowed, and all must be added again.
  bool hold(bool has_checks, const std::function<Intervals()>& find_overwritten);
  /// Saves what the round may write.
  void save();
  /// These two end the hold.
  void undo();
  void commit();

  /// A block is read-only until a store is known to reach it, so that only such blocks are saved.
  void describe(PageTable& table) const;
  std::vector<abi::Window> windows(const Intervals& frozen) const;
  /// The blocks that count as written only if the kernel marks one of their pages.
  Intervals needing_marks() const;

  /// After a commit. Nothing unless all were taken. Those that meet `indices` must also keep their contents.
  std::optional<std::vector<SettledBlock>> settled(const Intervals& indices) const;
  Intervals all_pages() const;
  const char* why_copied() const { return why_copied_; }
  bool has_placed() const { return has_placed_; }

 private:
  enum class Lock { none, shared, exclusive };

  struct Use {
    Block* block;
    std::uint32_t life;
    bool is_taken = false;
    bool is_borrowed = false;
    bool is_found = false;  // by a miss, now or earlier
    bool is_guess = false;  // only an earlier launch is known to have used it
    bool is_whole = false;
    bool takes_stores = false;
    Lock lock = Lock::none;
    Interval read{address_limit, 0};  // these two by unchecked accesses, in whole pages
    Interval written{address_limit, 0};
    std::uint64_t joins = 0;  // these two at the commit
    std::uint64_t writes = 0;

    bool needs_marks() const { return is_taken && takes_stores && is_guess; }
    Interval at_risk() const { return takes_stores ? block->pages : written; }
    /// A new allocation has nothing to lose.
    Interval to_save() const;
    Interval present() const;
  };

  Use* find(const Block* block) const;
  Use& use_of(Block& block);
  Use& decide(Block& block, bool is_sparse);
  bool is_dense(const Block& block) const;
  bool make_room_for(const Block& block);
  void take(Use& use);
  void borrow(Use& use, const char* why);
  void list_taken_spans();
  bool is_ready(const Use& use) const;
  bool hold(Use& use, const std::function<const Intervals&()>& overwritten);
  void release() noexcept;

  Workspace& workspace_;
  const std::uint64_t launch_;
  const Address context_;
  const std::uint64_t items_;
  const bool may_take_more_;
  std::vector<std::unique_ptr<Use>> uses_;  // by the address of the Block, which is the order of locking
  Intervals taken_spans_;
  HostAccess borrowed_;
  std::uint64_t joining_bytes_ = 0;
  const char* why_copied_ = nullptr;
  bool has_placed_ = false;
  bool is_held_ = false;
  bool is_saved_ = false;
};

}  // namespace ferry::runtime
