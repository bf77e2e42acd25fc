// The state of one compilation, which every stage receives.
#pragma once

#include <memory>
#include <set>
#include <vector>

#include <llvm/IR/Module.h>

#include "compiler/ir/pass_log.hpp"
#include "compiler/item/importer.hpp"
#include "compiler/item/target.hpp"
#include "interface/compiler.hpp"

namespace ferry::compiler {

struct Job {
  const abi::KernelRequest& request;
  const abi::Program& program;
  const Libraries& libraries;
  const Target& target;
  PassLog& log;
  llvm::Module& module;
  Importer importer;
  std::set<abi::Address> written;    // loads from these addresses must stay in the loop
  llvm::Function* item = nullptr;    // void(i64 index, ptr words)
  std::vector<std::uint64_t> words;  // the kernel's arguments, as they are now
  abi::Kernel kernel;
  bool wants_many_registers = false;  // for each thread of a GPU
  llvm::TargetMachine& machine = target.machine();

  bool on_cpu() const { return request.target == abi::Target::cpu; }
  void run(std::string_view name, llvm::function_ref<void()> pass) const { log.run(name, module, pass); }
  void run(std::span<const Pass<Job>> passes) { log.run(passes, module, *this); }
  /// Shows the module to whoever asked for the stages.
  void show(std::string_view stage) const { log.show(stage, module); }
};

/// These adapt, to a row of a pipeline, a pass that needs only a part of the job.
template <auto Step>
void on_module(Job& job) {
  Step(job.module);
}
template <auto Step>
void on_item(Job& job) {
  Step(*job.item);
}

}  // namespace ferry::compiler
