// The thread variables of one compilation. One that is *shared* is an ordinary global to the kernel, at the
// address of the calling thread's copy. All start so, and thread_needs.hpp takes that back where it is wrong.
#pragma once

#include <map>
#include <set>
#include <string>

#include <llvm/IR/Module.h>

#include "interface/compiler.hpp"

namespace ferry::compiler {

/// What earlier attempts at a kernel have found.
struct ThreadSharing {
  enum Extent { all, all_but_scratch, none };

  Extent extent = all;
  std::set<abi::Address> written;  // on a GPU these stay thread variables, so that a use is refused
  std::string needs_caller;        // why, if so
  bool asks_guards = true;         // the kernel may depend on what the caller has initialised
};

struct ThreadVariable {
  std::string name;  // in the kernel
  std::string source_name;
  abi::SymbolId accessor;
  bool is_scratch = false;
  bool initialises = false;
  bool is_shared = false;
  /// For a guard that the kernel tests: whether it was compiled for one that is set.
  std::optional<bool> is_set;

  abi::SymbolId copy() const { return {accessor.unit, accessor.index | abi::callers_copy, {}}; }
};

class ThreadVariables {
 public:
  explicit ThreadVariables(ThreadSharing sharing) : sharing_(std::move(sharing)) {}

  /// Several units may list one variable.
  const ThreadVariable& add(const llvm::GlobalVariable& variable, const std::string& source_name,
                            const abi::SymbolId& accessor, const abi::Program& program);
  /// For newly imported code: addresses shared variables directly, and skips initialisers that have run.
  void rewrite_uses(llvm::Module& module, const abi::Program& program);

  const ThreadSharing& sharing() const { return sharing_; }
  /// By the address of the calling thread's copy.
  const std::map<abi::Address, ThreadVariable>& all() const { return variables_; }

 private:
  ThreadSharing sharing_;
  std::map<abi::Address, ThreadVariable> variables_;
};

}  // namespace ferry::compiler
