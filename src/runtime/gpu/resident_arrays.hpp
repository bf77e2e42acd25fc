// The ferry::Arrays that one launch uses. Their pages are in the mirror already, with no twin on the host, so
// what a round may write is saved on the device instead.
#pragma once

#include <vector>

#include "runtime/arrays.hpp"
#include "runtime/gpu/plan.hpp"
#include "runtime/gpu/workspace.hpp"

namespace ferry::runtime {

class ResidentArrays {
 public:
  explicit ResidentArrays(Workspace& workspace) : workspace_(workspace) {}

  /// If the interval lies within an array and its margins, puts that array on the device and returns true.
  bool take(Interval interval, bool for_writing);
  /// The same for an address within an array's contents, which checked accesses may then read.
  bool take_at(Address address);
  /// Takes the arrays that the last launches used, if they are on the device still. Any other may have gone
  /// on to another thread.
  void retake(const std::vector<ArrayUse>& earlier);
  void remember(std::vector<ArrayUse>& uses) const;
  /// Lets checked stores into the array at that address. False if none has been taken there.
  bool allow_stores(Address address);
  bool holds(Address address) const;

  /// An array is read-only until a store is known to reach it, so that only such arrays are saved.
  void describe(PageTable& table) const;
  std::vector<abi::Window> windows() const;
  /// Whether any array counts as written only if the kernel marks one of its pages.
  bool needs_marks() const;
  /// Saves what the next round may write.
  void save();
  /// Puts back what was saved, if anything.
  void restore();
  void commit();

 private:
  struct Taken {
    ArrayHandle array;
    ArrayCopy* copy;
    Interval written{~Address{0}, 0};  // by unchecked stores
    bool takes_stores = false;
    bool is_guess = false;  // only an earlier launch used it, so another thread may be writing it now

    bool needs_marks() const { return takes_stores && is_guess; }
    Interval at_risk() const { return takes_stores ? array->contents() : written; }
  };

  /// Null if a view is open, which makes the array ordinary memory.
  Taken* take(const ArrayHandle& array);

  Workspace& workspace_;
  std::vector<Taken> taken_;
  bool saved_ = false;
};

}  // namespace ferry::runtime
