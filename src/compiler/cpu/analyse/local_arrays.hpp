// Chooses the layout of local arrays. Where it is safe, the lanes' elements are interleaved, so that an
// index that is the same in every lane is one vector access:
//
//     a[0] of lanes 0 1 2 3 | a[1] of lanes 0 1 2 3 | ...
//
// That needs an address that goes nowhere else, and aligned accesses of a single size. A pointer into such
// an array holds lane 0's address. Any other array has one ordinary copy for each lane.
#pragma once

#include <cstdint>

#include <llvm/ADT/DenseSet.h>

namespace llvm {
class Function;
class Value;
}  // namespace llvm

namespace ferry::compiler::cpu {

/// Rewrites copies, fills and wide integer accesses of local arrays as accesses of single elements, and
/// other short copies and fills as loads and stores.
void access_by_element(llvm::Function& body);

constexpr std::uint64_t cache_line_bytes = 64;  // the alignment of an interleaved array

struct LocalArrays {
  llvm::DenseSet<const llvm::Value*> interleaved;  // all pointers into interleaved arrays
  std::uint64_t bytes_per_lane = 0;
};

LocalArrays lay_out_local_arrays(llvm::Function& body);

/// The distance between two lanes' copies of an array that is not interleaved.
std::uint64_t lane_spacing(const llvm::Value& array);

}  // namespace ferry::compiler::cpu
