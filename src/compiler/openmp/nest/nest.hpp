// An outer loop over a few hundred rows or planes does not fill a GPU, and its neighbouring items touch
// memory that lies far apart. So a loop gets a second twin, whose items each run one turn of its inner loops
// (a collapse). Loops side by side share their turns. The runtime uses it where the addresses allow.
#pragma once

#include "compiler/openmp/twin/layout.hpp"

namespace ferry::compiler::openmp {

/// The functions of an abi::openmp::Nest, or nulls.
struct Nest {
  llvm::Function* body = nullptr;
  llvm::Function* survey = nullptr;
};

struct Nests {
  Nest whole;
  std::vector<Nest> phases;
};

Nests build_nests(const Plan& plan, Layout& layout, llvm::FunctionAnalysisManager& analyses);

}  // namespace ferry::compiler::openmp
