// Divergence analysis: how each value differs between the lanes that compute it together.
#pragma once

#include <cstdint>

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>

namespace llvm {
class Instruction;
class Value;
}  // namespace llvm

namespace ferry::compiler::cpu {

class BlockOrder;
struct LocalArrays;

constexpr unsigned max_lanes = 64;
// A quotient by less changes within most groups of lanes.
constexpr unsigned min_row_length = max_lanes;

struct Shape {
  /// A strided value is base + lane * stride. That can fail where an integer wraps or a row of a grid
  /// ends, so the emitted code tests it there.
  enum class Kind { uniform, strided, varying };

  Kind kind = Kind::uniform;
  std::int64_t stride = 0;

  bool is_uniform() const { return kind == Kind::uniform; }
  bool is_strided() const { return kind == Kind::strided; }
  bool is_varying() const { return kind == Kind::varying; }
  bool operator==(const Shape&) const = default;
};

/// A value that is absent, such as a constant, is uniform: read it with `lookup`.
using Shapes = llvm::DenseMap<const llvm::Value*, Shape>;

/// The instructions at which a group gives up if its lanes are not regular.
using Tested = llvm::DenseSet<const llvm::Value*>;

/// The first argument of the function is the item's index. Without `tests_columns`, only comparisons of
/// values with a stride of zero are tested.
Shapes find_shapes(const BlockOrder& order, const LocalArrays& arrays, const Tested& tested,
                   bool tests_columns);

/// A comparison that is uniform only because the group gives up otherwise.
bool is_tested_comparison(const llvm::Value& value, const Shapes& shapes);

/// A minimum, a maximum or a tested choice between an integer that steps and one that does not.
bool is_clamp(const llvm::Instruction& instruction, const Shapes& shapes);

}  // namespace ferry::compiler::cpu
