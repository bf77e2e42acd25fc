// Finds the fields of `a[i]` that a block reads or writes, so that a group can move its items' records as
// whole registers and sort the fields out by shuffling, instead of making one access for each lane and field.
#pragma once

#include <memory>

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVector.h>

#include "compiler/cpu/analyse/divergence.hpp"
#include "compiler/cpu/prepare/vector_unit.hpp"

namespace llvm {
class Function;
}

namespace ferry::compiler::cpu {

/// Loads, or else stores, of one size and at one stride. A stride's worth of memory is divided into slots.
struct Record {
  struct Field {
    llvm::Instruction* access;
    std::int64_t slot;  // the lowest is 0
  };

  llvm::SmallVector<Field> fields;  // in the block's order
  std::int64_t slot_bytes = 0;
  std::int64_t stride = 0;

  unsigned slots() const { return std::abs(stride) / slot_bytes; }
  bool is_stored() const;
  /// The first load or the last store. All the accesses can be made there.
  const Field& leader() const { return is_stored() ? fields.back() : fields.front(); }
  /// For as many lanes as a register has slots, in the units of the cost model.
  double cost_per_register(VectorUnit unit) const;
};

/// Two arrays that start further apart than this do not overlap in any one item's records.
constexpr std::int64_t min_distance_apart = 1024;

struct Records {
  llvm::DenseMap<const llvm::Instruction*, std::shared_ptr<const Record>> of_access;
  /// The group must give up unless each pair of pointers is apart. They are tested values of the first block,
  /// in order.
  llvm::SetVector<std::pair<llvm::Value*, llvm::Value*>> arrays_apart;
};

/// Groups those of the `strided` accesses for which it pays.
Records find_records(llvm::Function& body, const llvm::DenseSet<const llvm::Instruction*>& strided,
                     const Shapes& shapes, const Tested& tested, VectorUnit unit);

/// The smallest prime that divides `number`.
unsigned least_factor(unsigned number);

}  // namespace ferry::compiler::cpu
