// All that is known about a normalised function before the number of lanes is chosen.
#pragma once

#include "compiler/cpu/block_order.hpp"
#include "compiler/cpu/local_arrays.hpp"
#include "compiler/cpu/schedule.hpp"
#include "compiler/cpu/shapes.hpp"
#include "compiler/cpu/vector_unit.hpp"

namespace ferry::compiler::cpu {

/// How an instruction is done for a group of lanes.
enum class Form {
  none,         // phis, branches and hints
  once,         // one scalar instruction serves all lanes
  wide,         // the same operation on vectors
  vector_math,  // calls of libmvec
  interleaved,  // access to a local array, at the same index in every lane
  contiguous,   // access to adjacent elements
  strided,      // access at a constant distance between lanes
  scattered,    // a gather or scatter
  lane_by_lane,
};

struct Plan {
  Plan(llvm::Function& body, VectorUnit unit);

  Shape shape(const llvm::Value* value) const { return shapes.lookup(value); }
  Form form(const llvm::Instruction& instruction) const;

  llvm::Function& body;
  VectorUnit unit;
  BlockOrder order;
  LocalArrays arrays;
  Shapes shapes;
  Schedule schedule;
};

}  // namespace ferry::compiler::cpu
