// Divergence analysis: how each value differs between the lanes that compute it together.
#pragma once

#include <cstdint>

#include <llvm/ADT/DenseMap.h>

namespace llvm {
class Value;
}

namespace ferry::compiler::cpu {

class BlockOrder;
struct LocalArrays;

constexpr unsigned max_lanes = 64;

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

/// The first argument of the function is the item's index.
Shapes find_shapes(const BlockOrder& order, const LocalArrays& arrays);

}  // namespace ferry::compiler::cpu
