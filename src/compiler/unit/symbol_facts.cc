#include "compiler/unit/symbol_facts.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>
#include <llvm/Support/xxhash.h>

namespace ferry::compiler {
namespace {

using abi::SymbolFacts;
using Functions = llvm::SmallSetVector<const llvm::Function*, 4>;

bool is_of_a_function(llvm::StringRef name) { return name.starts_with("_ZZ") || name.starts_with("_ZGVZ"); }

bool is_initialiser(const llvm::Function& function) {
  return function.getName() == thread_initialiser_name || function.getName().starts_with("__cxx_global_");
}

/// Looks through constants, and through the wrapper by which C++ reaches a thread variable.
void add_users(const llvm::Value& value, Functions& functions) {
  for (const llvm::User* user : value.users()) {
    if (const auto* instruction = llvm::dyn_cast<llvm::Instruction>(user)) {
      const llvm::Function& function = *instruction->getFunction();
      if (function.getName().starts_with("_ZTW")) {
        add_users(function, functions);
      } else {
        functions.insert(&function);
      }
    } else if (!llvm::isa<llvm::GlobalObject>(user)) {
      add_users(*user, functions);
    }
  }
}

const llvm::Function* sole_user(const llvm::GlobalVariable& variable) {
  Functions users;
  add_users(variable, users);
  users.remove_if([](const llvm::Function* function) { return is_initialiser(*function); });
  const bool is_kept_inside = users.size() == 1 && !holds_pointers(users.front()->getReturnType());
  return is_kept_inside && !variable.isDeclaration() ? users.front() : nullptr;
}

/// OpenMP's runtime calls a region only for the function that holds it.
bool is_taken_as_pointer(const llvm::Use& use) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
  return call == nullptr ||
         !(call->isCallee(&use) || call->getCalledOperand()->getName().starts_with("__kmpc_fork_"));
}

bool is_exposed(const llvm::GlobalValue& value) {
  Functions reaching;
  add_users(value, reaching);
  for (std::size_t next = 0; next < reaching.size(); ++next) {
    const llvm::Function& function = *reaching[next];
    if (function.getName() == "main" || is_initialiser(function)) continue;
    if (!function.isDiscardableIfUnused() || llvm::any_of(function.uses(), is_taken_as_pointer)) return true;
    add_users(function, reaching);
  }
  return false;
}

bool is_guarded_by_its_file(const llvm::GlobalVariable& variable) {
  Functions users;
  if (variable.isThreadLocal() && !variable.getName().starts_with(thread_guard_name))
    add_users(variable, users);
  return llvm::any_of(users, [](const llvm::Function* user) { return is_initialiser(*user); });
}

bool guards_exposed(const llvm::Module& module) {
  return llvm::any_of(module.globals(), [](const llvm::GlobalVariable& variable) {
    return is_guarded_by_its_file(variable) && (!variable.hasLocalLinkage() || is_exposed(variable));
  });
}

bool is_assumption(const llvm::Instruction& instruction) {
  if (llvm::isa<llvm::UnreachableInst>(instruction)) {
    return !llvm::isa_and_nonnull<llvm::CallBase>(instruction.getPrevNode());
  }
  const auto* arithmetic = llvm::dyn_cast<llvm::OverflowingBinaryOperator>(&instruction);
  return llvm::isa<llvm::AssumeInst>(instruction) || (arithmetic != nullptr && arithmetic->hasNoSignedWrap());
}

}  // namespace

bool holds_pointers(const llvm::Type* type) {
  return type->isPointerTy() || llvm::any_of(type->subtypes(), holds_pointers);
}

bool is_guard(llvm::StringRef name) {
  return name.starts_with("_ZGV") || name.starts_with(thread_guard_name);
}

bool is_once_variable(llvm::StringRef name) {
  return name == "_ZSt15__once_callable" || name == "_ZSt11__once_call";
}

SymbolStudy::SymbolStudy(const llvm::Module& module) {
  llvm::DenseMap<const llvm::Function*, std::vector<const llvm::GlobalVariable*>> owned;
  std::vector<const llvm::GlobalVariable*> guarded_together;
  for (const llvm::GlobalVariable& variable : module.globals()) {
    if (!variable.isThreadLocal() || variable.getName().starts_with(thread_guard_name)) continue;
    if (is_once_variable(variable.getName())) scratch_.insert(&variable);
    if (const llvm::Function* owner = sole_user(variable)) owned[owner].push_back(&variable);
    if (is_guarded_by_its_file(variable)) guarded_together.push_back(&variable);
  }
  for (const auto& [owner, variables] : owned) {
    // Numbers alone are state that outlasts a call, such as a count or a setting.
    const auto is_number = [](const llvm::GlobalVariable* variable) {
      return variable->getValueType()->isIntegerTy() || variable->getValueType()->isFloatingPointTy();
    };
    if (!llvm::all_of(variables, is_number)) scratch_.insert_range(variables);
  }
  // One guard serves these, so each thread has its own of all or of none.
  if (llvm::all_of(guarded_together, [&](const llvm::GlobalValue* one) { return scratch_.contains(one); })) {
    if (const llvm::GlobalValue* guard = module.getNamedValue(thread_guard_name)) scratch_.insert(guard);
  } else {
    for (const llvm::GlobalVariable* variable : guarded_together) scratch_.erase(variable);
  }
}

SymbolFacts SymbolStudy::facts_of(const llvm::GlobalValue& value) const {
  const llvm::StringRef name = value.getName();
  const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&value);
  llvm::Type* type = value.getValueType();
  SymbolFacts facts{};
  const auto set = [&](SymbolFacts::Flag flag, bool holds) { facts.flags |= holds ? +flag : 0; };
  if (!value.hasLocalLinkage() &&
      !(value.isThreadLocal() && (is_of_a_function(name) || is_once_variable(name))))
    facts.name = static_cast<std::uint32_t>(llvm::xxh3_64bits(name)) | 1;
  if (type->isSized()) facts.size = value.getDataLayout().getTypeAllocSize(type);
  set(SymbolFacts::function, type->isFunctionTy());
  set(SymbolFacts::constant, variable != nullptr && variable->isConstant());
  if (const auto* function = llvm::dyn_cast<llvm::Function>(&value))
    set(SymbolFacts::plain, llvm::none_of(llvm::instructions(*function), is_assumption));
  if (value.isThreadLocal()) {
    const bool initialises =
        name == thread_guard_name && value.getParent()->getFunction(thread_initialiser_name) != nullptr;
    set(SymbolFacts::scratch, scratch_.contains(&value));
    set(SymbolFacts::plain, facts.size != 0 && !holds_pointers(type) && !is_guard(name));
    set(SymbolFacts::initialises, initialises);
    // Another file may be the one that reads what the guard stands for.
    set(SymbolFacts::exposed, is_exposed(value) || (initialises && guards_exposed(*value.getParent())));
  } else if (name == "omp_get_thread_num") {
    set(SymbolFacts::exposed, is_exposed(value));
  }
  return facts;
}

}  // namespace ferry::compiler
