// Decides whether a worksharing loop can become one of ferry's, and what its items are.
#pragma once

#include <set>

#include "compiler/openmp/loop/carried.hpp"
#include "compiler/openmp/loop/private_memory.hpp"

namespace ferry::compiler::openmp {

struct Plan {
  const Worksharing& loop;
  llvm::CallBase* reduce = nullptr;
  std::vector<Carried> carried;
  std::vector<Private> memory;
  abi::openmp::Shape shape = abi::openmp::Shape::single;
  std::uint64_t traits = 0;
  bool is_for_cpu = false;
  bool keeps_chunks = false;     // an item runs whole ones
  std::set<std::string> unless;  // if there are any, and these lines of the facts hold, it need not

  bool has_results() const { return reduce != nullptr || (traits & abi::openmp::trait::by_thread) != 0; }
  /// Whether a partial result must stay where it was made.
  bool has_objects() const {
    return llvm::any_of(memory, [](const Private& each) {
      return each.kind == Private::reduction && each.destructor != nullptr;
    });
  }
};

/// Throws Obstacle. What the body calls is left to the facts.
Plan plan_loop(const Worksharing& loop, llvm::ArrayRef<Worksharing> all_loops,
               llvm::FunctionAnalysisManager& analyses);

}  // namespace ferry::compiler::openmp
