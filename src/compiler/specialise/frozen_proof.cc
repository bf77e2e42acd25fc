#include "compiler/specialise/frozen_proof.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TypeBasedAliasAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/item/accesses.hpp"

namespace ferry::compiler {
namespace {

/// Memory that did not exist at launch: a local, a new block, or a parameter that is always given one.
bool is_private(const llvm::Value& pointer, int depth = 4) {
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(&pointer, objects, nullptr, 0);
  return llvm::all_of(objects, [&](const llvm::Value* object) {
    if (llvm::isa<llvm::AllocaInst, llvm::ConstantPointerNull>(object) || llvm::isNoAliasCall(object))
      return true;
    const auto* parameter = llvm::dyn_cast<llvm::Argument>(object);
    if (parameter == nullptr || depth == 0) return false;
    return parameter->hasByValAttr() ||
           llvm::all_of(parameter->getParent()->users(), [&](const llvm::User* user) {
             const auto* call = llvm::dyn_cast<llvm::CallBase>(user);
             return call != nullptr && call->getCalledFunction() == parameter->getParent() &&
                    is_private(*call->getArgOperand(parameter->getArgNo()), depth - 1);
           });
  });
}

bool writes_only_its_own(const llvm::CallBase& call) {
  const llvm::Function* callee = call.getCalledFunction();
  if (callee != nullptr && !callee->isDeclaration()) return true;  // its body is examined too
  if (llvm::isa<llvm::MemIntrinsic>(call) || call.doesNotReturn() || call.isLifetimeStartOrEnd()) return true;
  const llvm::StringRef name = callee != nullptr ? callee->getName() : "";
  // operator new and delete, in all their forms, and the parts of a throw.
  for (const char* prefix :
       {"_Znw", "_Zna", "_Zdl", "_Zda", "__cxa_allocate_", "__cxa_free_", "__cxa_begin_catch"}) {
    if (name.starts_with(prefix)) return true;
  }
  if (name == "malloc" || name == "calloc") return true;
  const llvm::MemoryEffects effects = call.getMemoryEffects();
  if (llvm::isModSet(effects.getModRef(llvm::IRMemLocation::Other))) return false;
  return name == "free" || !llvm::isModSet(effects.getModRef(llvm::IRMemLocation::ArgMem)) ||
         llvm::all_of(call.args(), [](const llvm::Value* argument) {
           return !argument->getType()->isPointerTy() || is_private(*argument);
         });
}

/// After one of these, an item may rightly see what another thread wrote.
bool synchronises(const llvm::Instruction& instruction) {
  if (const auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction)) return !update->use_empty();
  return instruction.isAtomic() || instruction.isVolatile();
}

bool may_write_anything(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return call != nullptr && !writes_only_its_own(*call);
}

llvm::Function* defined_callee(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return callee != nullptr && !callee->isDeclaration() ? callee : nullptr;
}

void add_own_writes(llvm::Instruction& instruction, AccessTypes& types) {
  if (may_write_anything(instruction)) types.insert(nullptr);
  for (const Access& access : accesses_of(instruction)) {
    if (access.writes && !is_private(**access.pointer))
      types.insert(instruction.getMetadata(llvm::LLVMContext::MD_tbaa));
  }
}

}  // namespace

bool may_alias(const AccessTypes& first, const AccessTypes& second) {
  if (first.empty()) return false;
  const auto location = [](llvm::MDNode* type) {
    llvm::MemoryLocation anywhere;
    anywhere.AATags.TBAA = type;
    return anywhere;
  };
  const llvm::TargetLibraryInfoImpl no_library{llvm::Triple()};
  const llvm::TargetLibraryInfo library(no_library);
  llvm::AAResults no_other_analysis(library);
  llvm::SimpleAAQueryInfo query(no_other_analysis);
  llvm::TypeBasedAAResult analysis(false);
  return llvm::any_of(first, [&](llvm::MDNode* one) {
    return llvm::any_of(second, [&](llvm::MDNode* other) {
      return analysis.alias(location(one), location(other), query, nullptr) != llvm::AliasResult::NoAlias;
    });
  });
}

AccessTypes WrittenTypes::by(llvm::Instruction& instruction) {
  llvm::Function* callee = defined_callee(instruction);
  if (callee == nullptr) {
    AccessTypes types;
    add_own_writes(instruction, types);
    return types;
  }
  const auto [entry, is_new] = by_callee_.try_emplace(callee);
  llvm::SetVector<llvm::Function*> reached;
  if (is_new) reached.insert(callee);
  for (std::size_t next = 0; next < reached.size() && !entry->second.contains(nullptr); ++next) {
    for (llvm::Instruction& inner : llvm::instructions(*reached[next])) {
      add_own_writes(inner, entry->second);
      if (llvm::Function* further = defined_callee(inner)) reached.insert(further);
    }
  }
  return entry->second;
}

std::vector<abi::Address> find_unproved_loads(Job& job, const std::vector<FrozenLoad>& loads) {
  AccessTypes written_types;
  for (llvm::Function& function : job.module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (synchronises(instruction) || may_write_anything(instruction)) written_types.insert(nullptr);
      for (const Access& access : accesses_of(instruction)) {
        if (!access.writes || is_private(**access.pointer)) continue;
        if (const std::optional<abi::Range> range = range_of(job, access)) {
          add_range(job, *range);
        } else {
          written_types.insert(instruction.getMetadata(llvm::LLVMContext::MD_tbaa));
        }
      }
    }
  }
  std::vector<abi::Address> unproved;
  for (const FrozenLoad& load : loads) {
    if (!load.never_written && may_alias(written_types, {load.type})) unproved.push_back(load.place.begin);
  }
  return unproved;
}

}  // namespace ferry::compiler
