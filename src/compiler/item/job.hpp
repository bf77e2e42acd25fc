// The state of one compilation, which every stage receives.
#pragma once

#include <memory>
#include <set>
#include <vector>

#include <llvm/IR/Module.h>

#include "compiler/item/importer.hpp"
#include "interface/compiler.hpp"

namespace llvm {
class TargetMachine;
}

namespace ferry::compiler {

/// For each thread of a GPU. With `few` it holds as many threads as it ever can.
enum class Registers { few, usual, many };

struct Job {
  const abi::KernelRequest& request;
  const abi::Program& program;
  const Libraries& libraries;
  llvm::TargetMachine& machine;
  llvm::Module& module;
  Importer importer;
  std::set<abi::Address> written;    // loads from these addresses must stay in the loop
  llvm::Function* item = nullptr;    // void(i64 index, ptr words)
  std::vector<std::uint64_t> words;  // the kernel's arguments, as they are now
  abi::Kernel kernel;
  Registers registers = Registers::usual;

  bool on_cpu() const { return request.target == abi::Target::cpu; }
  /// Shows the module to whoever asked for the stages.
  void observe(llvm::StringRef stage, const llvm::Module& shown) const;
  void observe(llvm::StringRef stage) const { observe(stage, module); }
};

}  // namespace ferry::compiler
