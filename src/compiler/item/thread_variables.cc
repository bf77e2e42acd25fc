#include "compiler/item/thread_variables.hpp"

#include <fmt/format.h>

#include <llvm/IR/IntrinsicInst.h>

#include "compiler/unit/symbol_facts.hpp"

namespace ferry::compiler {
namespace {

void address_directly(llvm::GlobalVariable& variable) {
  for (llvm::User* user : llvm::to_vector(variable.users())) {
    auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(user);
    if (call == nullptr || call->getIntrinsicID() != llvm::Intrinsic::threadlocal_address) continue;
    call->replaceAllUsesWith(&variable);
    call->eraseFromParent();
  }
}

void take_for_set(llvm::GlobalVariable& guard) {
  for (llvm::User* user : llvm::to_vector(guard.users())) {
    auto* load = llvm::dyn_cast<llvm::LoadInst>(user);
    if (load == nullptr) continue;
    load->replaceAllUsesWith(llvm::ConstantInt::get(load->getType(), 1));
    load->eraseFromParent();
  }
}

}  // namespace

const ThreadVariable& ThreadVariables::add(const llvm::GlobalVariable& variable,
                                           const std::string& source_name, const abi::SymbolId& accessor,
                                           const abi::Program& program) {
  ThreadVariable added{source_name, source_name, accessor, variable.hasAttribute(abi::scratch_attribute),
                       variable.hasAttribute(abi::initialises_attribute)};
  const abi::Address address = program.address_of(added.copy());
  if (!is_once_variable(source_name)) {
    added.name = fmt::format("ferry.{}.thread", variables_.size());
    added.is_shared = !sharing_.written.contains(address) &&
                      (sharing_.extent == ThreadSharing::all ||
                       (sharing_.extent == ThreadSharing::all_but_scratch && !added.is_scratch));
  }
  return variables_.try_emplace(address, std::move(added)).first->second;
}

void ThreadVariables::rewrite_uses(llvm::Module& module, const abi::Program& program) {
  for (auto& [address, known] : variables_) {
    llvm::GlobalVariable* variable = module.getNamedGlobal(known.name);
    if (variable == nullptr || variable->use_empty()) continue;
    if (known.is_shared) address_directly(*variable);
    if (!is_guard(known.source_name)) continue;
    // The runtime runs a file's initialisers before the launch. Only the function can run its own.
    char byte = 0;
    if (known.initialises) {
      if (known.is_shared) known.is_set = true;
    } else if (sharing_.asks_guards && program.read(address, &byte, 1) && (known.is_shared || byte == 0)) {
      known.is_set = byte != 0;
    }
    if (known.is_set == true) take_for_set(*variable);
  }
}

}  // namespace ferry::compiler
