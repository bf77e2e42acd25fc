#include "frontend/lua/optimise/optimise.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Linker/Linker.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

#include "compiler/ir/passes.hpp"
#include "ferry/error.hpp"
#include "format/lua.hpp"
#include "frontend/lua/embedded.hpp"
#include "frontend/lua/optimise/counters.hpp"
#include "frontend/lua/optimise/dissolve.hpp"
#include "frontend/lua/optimise/strings.hpp"

namespace ferry::lua {
namespace {

constexpr int most_rounds = 10;  // each dissolves one level of objects inside objects

// No instcombine: it turns phis of objects into phis of addresses inside them.
constexpr const char* clean_up =
    "sroa<modify-cfg>,sccp,instsimplify,simplifycfg,early-cse<memssa>,jump-threading,sccp,instsimplify,adce,"
    "simplifycfg";
constexpr const char* unroll =
    "loop-mssa(loop-rotate,indvars),loop-unroll<O2;no-partial;no-runtime;no-peeling>";

void link_run_time(llvm::Module& module) {
  auto support = llvm::cantFail(llvm::parseBitcodeFile({support_bitcode, "support"}, module.getContext()));
  module.setTargetTriple(support->getTargetTriple());
  module.setDataLayout(support->getDataLayout());
  for (llvm::Function& function : *support) {
    // Generated functions name no processor, and LLVM inlines only between like ones.
    for (const char* attribute : {"target-cpu", "target-features", "tune-cpu", "no-builtins"})
      function.removeFnAttr(attribute);
  }
  llvm::Linker::linkModules(module, std::move(support), llvm::Linker::LinkOnlyNeeded);
}

bool allocates(const llvm::Function& function) {
  const llvm::Function* allocate = function.getParent()->getFunction("ferry_lua_allocate");
  return allocate && std::ranges::any_of(allocate->users(), [&](const llvm::User* user) {
           return llvm::cast<llvm::Instruction>(user)->getFunction() == &function;
         });
}

/// LLVM's own promotion walks the rest of the function for each variable, and an inlined frame has dozens.
void promote_variables(llvm::Function& function) {
  for (llvm::Instruction& each : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (llvm::isa<llvm::LoadInst>(each) && each.use_empty()) each.eraseFromParent();
  }
  std::vector<llvm::AllocaInst*> variables;
  for (llvm::Instruction& each : function.getEntryBlock()) {
    auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&each);
    if (variable && variable->getAllocatedType()->isSingleValueType() && llvm::isAllocaPromotable(variable))
      variables.push_back(variable);
  }
  for (llvm::AllocaInst* variable : variables) {
    const auto accesses = llvm::map_to_vector(variable->users(), llvm::CastTo<llvm::Instruction>);
    llvm::SSAUpdater updater;
    llvm::LoadAndStorePromoter(accesses, updater).run(accesses);
    variable->eraseFromParent();
  }
}

void simplify(llvm::Function& function, llvm::TargetMachine& machine) {
  const auto settle = [&] {
    for (int round = 0; round < most_rounds; ++round) {
      compiler::run_passes(function, machine, clean_up);
      bool changed = false;
      while (remove_unused_strings(function)) changed = true;
      changed |= outline_messages(function);
      if (!dissolve_objects(function) && !changed) return;
    }
  };
  promote_variables(function);
  compiler::run_passes(function, machine, "sroa<modify-cfg>,instsimplify");
  make_counters_integers(function);
  settle();
  if (!allocates(function)) return;
  compiler::run_passes(function, machine, unroll);
  settle();
  if (function.getName() == abi::lua_function_symbol && move_single_objects_to_stack(function)) settle();
}

/// Where the arena's address is passed on, LLVM cannot tell that it stays empty.
void remove_idle_releases(llvm::Module& module) {
  llvm::Function* release = module.getFunction("ferry_lua_release");
  if (!release || module.getFunction("ferry_lua_allocate")) return;
  for (llvm::User* call : llvm::make_early_inc_range(release->users()))
    llvm::cast<llvm::CallInst>(call)->eraseFromParent();
  release->eraseFromParent();
}

std::unique_ptr<llvm::TargetMachine> baseline_machine(const llvm::Triple& triple) {
  [[maybe_unused]] static const bool initialised = llvm::InitializeNativeTarget();
  std::string problem;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (!target) throw Error(Cause::environment, problem);
  return std::unique_ptr<llvm::TargetMachine>(
      target->createTargetMachine(triple, "x86-64", "", {}, llvm::Reloc::PIC_));
}

}  // namespace

void optimise(llvm::Module& module) {
  std::string problems;
  if (llvm::raw_string_ostream stream(problems); llvm::verifyModule(module, &stream)) {
    throw Error(Cause::internal, "the Lua front end generated invalid code:\n" + problems);
  }
  std::vector<llvm::Function*> generated;  // only these have line tables
  for (llvm::Function& function : module) {
    if (function.getSubprogram()) generated.push_back(&function);
  }
  link_run_time(module);
  const auto machine = baseline_machine(module.getTargetTriple());
  for (llvm::Function* function : generated) simplify(*function, *machine);

  for (llvm::Function& function : module) {
    const bool exported =
        function.getName() == abi::lua_function_symbol || function.getName() == abi::lua_body_symbol;
    if (!function.isDeclaration() && !exported) function.setLinkage(llvm::Function::InternalLinkage);
  }
  compiler::run_passes(module, *machine,
                       "globaldce,ipsccp,deadargelim,function(instsimplify,adce),globaldce");
  remove_idle_releases(module);
}

std::string to_bitcode(const llvm::Module& module) {
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(module, stream);
  return bitcode;
}

}  // namespace ferry::lua
