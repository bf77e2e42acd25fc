// All that is known about a normalised function before the number of lanes is chosen.
#pragma once

#include "compiler/cpu/analyse/block_order.hpp"
#include "compiler/cpu/analyse/divergence.hpp"
#include "compiler/cpu/analyse/local_arrays.hpp"
#include "compiler/cpu/analyse/records.hpp"
#include "compiler/cpu/analyse/schedule.hpp"
#include "compiler/cpu/prepare/vector_unit.hpp"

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
  field,        // the same, as part of a record
  scattered,    // a gather or scatter
  lane_by_lane,
  question,  // about the group and its queue
};

/// In an even group, strided values step evenly, as they do along a row of a grid. In a regular one,
/// comparisons of them also agree in all lanes, as they do away from the edges. The code tests that as it
/// goes, and gives up before it has done anything costly or lasting.
enum class Groups { any, even, regular };

struct Plan {
  Plan(llvm::Function& body, VectorUnit unit, Groups groups = Groups::any);

  Shape shape(const llvm::Value* value) const { return shapes.lookup(value); }
  Form form(const llvm::Instruction& instruction) const;

  llvm::Function& body;
  VectorUnit unit;
  Groups groups;
  BlockOrder order;
  LocalArrays arrays;
  Tested tested;
  Shapes shapes;
  Schedule schedule;
  Records records;
};

/// A plan for another form of the same item. Null if there is none that calls libmvec as `usual` does.
std::unique_ptr<Plan> plan_alternative(const Plan& usual, llvm::Function& body, Groups groups);

}  // namespace ferry::compiler::cpu
