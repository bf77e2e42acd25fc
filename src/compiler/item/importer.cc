#include "compiler/item/importer.hpp"

#include <fmt/format.h>

#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include "compiler/ir/bitcode.hpp"
#include "compiler/ir/normalise.hpp"
#include "ferry/error.hpp"

namespace ferry::compiler {
namespace {

using llvm::GlobalValue;

constexpr std::string_view wrapped_prefix = "__real_";

/// The device's heap stands in for these even where the program defines its own.
bool is_allocator(llvm::StringRef name) {
  return llvm::is_contained(
      {"malloc", "calloc", "realloc", "free", "aligned_alloc", "memalign", "posix_memalign"}, name);
}

/// Left as one call, it is refused by the name that the user wrote, or dropped if it only leads to a throw.
bool is_stream_code(llvm::StringRef name) {
  return llvm::any_of(
      std::array{"_ZNSo", "_ZNSi", "_ZNSt9basic_ios", "_ZNKSt9basic_ios", "_ZSt4endl", "_ZSt5flush"},
      [&](const char* prefix) { return name.starts_with(prefix); });
}

void drop_definition(llvm::GlobalObject& object) {
  if (auto* function = llvm::dyn_cast<llvm::Function>(&object)) {
    function->deleteBody();
  } else {
    llvm::cast<llvm::GlobalVariable>(object).setInitializer(nullptr);
  }
}

/// Has everything that uses the value use a new declaration, which takes its name.
llvm::GlobalObject* replace_by_declaration(GlobalValue& value) {
  llvm::Module& module = *value.getParent();
  llvm::GlobalObject* declaration = nullptr;
  if (auto* type = llvm::dyn_cast<llvm::FunctionType>(value.getValueType())) {
    declaration = llvm::Function::Create(type, GlobalValue::ExternalLinkage, "", module);
  } else {
    declaration =
        new llvm::GlobalVariable(module, value.getValueType(), false, GlobalValue::ExternalLinkage, nullptr);
  }
  declaration->takeName(&value);
  value.replaceAllUsesWith(declaration);
  return declaration;
}

/// Leaves only functions and variables. The linker decides where a listed alias leads.
void remove_indirect_symbols(llvm::Module& module, const llvm::Constant& list) {
  const llvm::SmallPtrSet<const llvm::Value*, 32> listed(llvm::from_range, list.operand_values());
  for (llvm::GlobalAlias& alias : llvm::make_early_inc_range(module.aliases())) {
    if (listed.contains(&alias)) {
      replace_by_declaration(alias);
    } else {
      alias.replaceAllUsesWith(alias.getAliasee());
    }
    alias.eraseFromParent();
  }
  for (llvm::GlobalIFunc& chosen : llvm::make_early_inc_range(module.ifuncs())) {
    replace_by_declaration(chosen);
    chosen.eraseFromParent();
  }
}

/// With -fno-semantic-interposition, a library calls its own function wherever the name leads.
bool is_called_past_its_name(const llvm::GlobalObject& object) {
  const llvm::Module& module = *object.getParent();
  return llvm::isa<llvm::Function>(object) && object.isDSOLocal() && object.hasDefaultVisibility() &&
         !object.isInterposable() && module.getPICLevel() != llvm::PICLevel::NotPIC &&
         module.getPIELevel() == llvm::PIELevel::Default;
}

/// Only the host's pipeline can lower the counters, and only the host has the hooks of
/// -finstrument-functions.
void drop_profiling(llvm::Module& module, const Importer& importer) {
  for (llvm::Function& function : module) {
    const std::string name = importer.source_name(function);
    if (!name.starts_with("llvm.instrprof.") && !name.starts_with("__cyg_profile_func_")) continue;
    for (llvm::User* user : llvm::to_vector(function.users())) {
      if (auto* call = llvm::dyn_cast<llvm::CallInst>(user)) call->eraseFromParent();
    }
  }
}

/// Two values that get one name, such as a function and its alias, become one.
void give_name(llvm::GlobalObject& object, const std::string& name) {
  GlobalValue* other = object.getParent()->getNamedValue(name);
  if (other == nullptr) {
    object.setName(name);
  } else if (other->isDeclaration() && !object.isDeclaration()) {
    other->replaceAllUsesWith(&object);
    object.takeName(other);
  } else {
    object.replaceAllUsesWith(other);
  }
}

}  // namespace

Importer::Importer(llvm::Module& module, const abi::Program& program, llvm::ArrayRef<llvm::StringRef> support,
                   ThreadVariables threads)
    : module_(module), program_(program), threads_(std::move(threads)) {
  for (const llvm::StringRef bitcode : support) support_.push_back({bitcode, defined_names(bitcode)});
}

/// No name here ends in a digit. For NVPTX, LLVM's linker makes a passing name by adding digits with no dot,
/// and would take that for another of ours.
std::string Importer::name_for(const abi::SymbolId& definition) {
  const std::size_t unit = unit_numbers_.emplace(definition.unit, unit_numbers_.size()).first->second;
  return fmt::format("ferry.{}.{}.at", unit, definition.index);
}

Importer::UnitModule Importer::open_unit(abi::Hash id) {
  const abi::Unit* unit = program_.unit(id);
  if (unit == nullptr) throw Error(Cause::code, "a library was unloaded while a loop still used its code");
  unit_numbers_.emplace(id, unit_numbers_.size());
  UnitModule opened{read_bitcode_lazily({unit->bitcode, unit->bitcode_size}, module_.getContext()), {}};
  llvm::GlobalVariable* list = opened.module->getNamedGlobal(abi::symbol_list_name);
  const llvm::Constant& listed = *list->getInitializer();
  opened.symbols.assign(listed.op_begin(), listed.op_end());
  remove_indirect_symbols(*opened.module, listed);
  list->eraseFromParent();

  llvm::DenseMap<const llvm::Value*, std::uint32_t> indices;
  std::vector<std::pair<llvm::GlobalObject*, std::string>> objects;
  for (std::uint32_t index = 0; index < opened.symbols.size(); ++index) {
    auto* object = llvm::cast<llvm::GlobalObject>(opened.symbols[index]);
    if (indices.try_emplace(object, index).second) continue;
    if (const llvm::GlobalObject* named = part_from_name(*object, {id, index - 1, {}}, opened)) {
      indices[named] = index - 1;
      indices[object] = index;
      objects.emplace_back(object, named->getName());
    }
  }
  for (llvm::GlobalObject& object : opened.module->global_objects()) {
    const auto is_there = [&] { return llvm::is_contained(llvm::make_first_range(objects), &object); };
    if (object.getName().starts_with("llvm.") || (!object.hasName() && is_there())) continue;
    objects.emplace_back(&object, object.getName());
    object.setName("");
  }
  for (const auto& [object, plain] : objects) {
    const auto index = indices.find(object);
    give_name(*object, qualify(*object, plain, id,
                               index == indices.end() ? std::nullopt : std::optional(index->second), opened));
  }
  return opened;
}

Importer::UnitModule& Importer::opened_unit(abi::Hash id) {
  const auto known = opened_units_.find(id);
  return known != opened_units_.end() ? known->second
                                      : opened_units_.emplace(id, open_unit(id)).first->second;
}

/// If the name leads away from the body, returns the declaration that takes it. A pointer, or the __real_
/// name of --wrap, may still lead to the body.
llvm::GlobalObject* Importer::part_from_name(llvm::GlobalObject& object, const abi::SymbolId& name,
                                             UnitModule& unit) {
  const std::optional<abi::SymbolId> definition = program_.definition_of(name);
  if (definition && definition->unit == name.unit && unit.symbols[definition->index] == &object)
    return nullptr;
  const bool keeps_its_calls = is_called_past_its_name(object);
  llvm::GlobalObject* declaration = nullptr;
  if (keeps_its_calls) {
    declaration = llvm::Function::Create(llvm::cast<llvm::Function>(object).getFunctionType(),
                                         GlobalValue::ExternalLinkage, "", *unit.module);
    declaration->takeName(&object);
  } else {
    declaration = replace_by_declaration(object);
  }
  unit.symbols[name.index] = declaration;
  unit.symbols[name.index + 1] = &object;
  object.setLinkage(GlobalValue::InternalLinkage);
  return declaration;
}

std::string Importer::qualify_thread_variable(llvm::GlobalVariable& variable, const std::string& plain,
                                              const abi::SymbolId& own) {
  const ThreadVariable& known = threads_.add(variable, plain, own, program_);
  variable.setThreadLocalMode(known.is_shared ? GlobalValue::NotThreadLocal
                                              : GlobalValue::GeneralDynamicTLSModel);
  variable.setInitializer(nullptr);
  const Origin origin{plain, known.is_shared ? known.copy() : known.accessor, std::nullopt, {}};
  Origin& recorded = origins_.try_emplace(known.name, origin).first->second;
  if (own != known.accessor)
    recorded.links.insert({{own.unit, own.index | abi::callers_copy, {}}, known.copy()});
  return known.name;
}

std::string Importer::qualify(llvm::GlobalObject& object, const std::string& plain, abi::Hash id,
                              std::optional<std::uint32_t> index, UnitModule& unit) {
  if (object.hasAvailableExternallyLinkage() && is_stream_code(plain)) drop_definition(object);
  const abi::SymbolId own{id, index.value_or(0), {}};
  const abi::Address address = index ? program_.address_of(own) : 0;
  const bool is_local = object.hasLocalLinkage();
  const bool is_absent = index && address == 0 && object.hasExternalWeakLinkage();
  auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&object);
  const auto make_linkable = [&] {
    object.setLinkage(is_absent ? GlobalValue::ExternalWeakLinkage : GlobalValue::ExternalLinkage);
    object.setVisibility(GlobalValue::DefaultVisibility);
    object.setDSOLocal(false);
  };
  if (object.isThreadLocal() && address != 0) {
    make_linkable();
    return qualify_thread_variable(*variable, plain, own);
  }

  std::optional<abi::SymbolId> definition;
  if (address != 0) definition = is_local ? own : program_.definition_of(own);
  Origin origin{plain, address != 0 ? std::optional(own) : std::nullopt, std::nullopt, {}, is_absent};
  std::string name = plain;
  if (is_absent) {
    name = "ferry.absent." + plain;
  } else if (is_allocator(plain) && !is_local) {
    drop_definition(object);
  } else if (definition) {
    name = name_for(*definition);
    origin.symbol = definition;
    origin.provider = definition->unit;
    if (definition->unit != id || unit.symbols[definition->index] != &object) drop_definition(object);
  } else if (object.isDeclaration() ||
             (address != 0 && (variable != nullptr || !object.hasComdat() || object.isInterposable()))) {
    if (!object.hasAvailableExternallyLinkage()) drop_definition(object);
    if (address != 0 && name.starts_with(wrapped_prefix)) origin.name = name.erase(0, wrapped_prefix.size());
    const auto other = origins_.find(name);
    if (address != 0 && other != origins_.end() && other->second.symbol &&
        program_.address_of(*other->second.symbol) != address) {
      name = name_for(own);
    }
  } else {
    name = fmt::format("{}.{}.unit", plain.empty() ? fmt::format("ferry.unnamed.{}", unit.unnamed++) : plain,
                       unit_numbers_.at(id));
    origin.provider = id;
  }

  Origin& recorded = origins_.try_emplace(name, origin).first->second;
  if (!recorded.symbol) recorded.symbol = origin.symbol;
  if (is_absent) recorded.links.insert({own, abi::nowhere()});
  if (address != 0 && !is_local) recorded.links.insert({own, definition});
  make_linkable();
  if (variable != nullptr && address != 0 && !variable->isConstant() && variable->hasInitializer()) {
    // Host memory has the value. The initialiser stays only as a guess at the targets of indirect calls.
    variable->setExternallyInitialized(true);
  }
  return name;
}

llvm::Function* Importer::declare_like(const llvm::Function& model) {
  if (llvm::Function* present = module_.getFunction(model.getName())) return present;
  return llvm::Function::Create(model.getFunctionType(), GlobalValue::ExternalLinkage, model.getName(),
                                module_);
}

llvm::Function* Importer::declare_function(const abi::SymbolId& symbol) {
  if (symbol.name.empty()) {
    if (program_.address_of(symbol) == 0) return nullptr;
    if (llvm::Function* present = module_.getFunction(name_for(symbol))) return present;
    const UnitModule& unit = opened_unit(symbol.unit);
    const auto* function = llvm::dyn_cast<llvm::Function>(unit.symbols[symbol.index]);
    return function != nullptr ? declare_like(*function) : nullptr;
  }
  if (GlobalValue* present = module_.getNamedValue(symbol.name))
    return llvm::dyn_cast<llvm::Function>(present);
  for (const Support& support : support_) {
    const auto library = read_bitcode_lazily(support.bitcode, module_.getContext());
    if (const llvm::Function* function = library->getFunction(symbol.name)) return declare_like(*function);
  }
  return nullptr;
}

std::vector<llvm::Function*> Importer::declare_address_taken() {
  std::vector<llvm::Function*> declared;
  for (const abi::Hash id : linked_units_) {
    const UnitModule& unit = opened_unit(id);
    for (const llvm::Function& function : *unit.module) {
      if (function.hasFnAttribute(abi::address_taken_attribute)) declared.push_back(declare_like(function));
    }
  }
  return declared;
}

void Importer::link(std::unique_ptr<llvm::Module> source) {
  link_needed(module_, std::move(source));
  for (llvm::Function& function : module_) normalise(function, source_name(function));
  drop_profiling(module_, *this);
  threads_.rewrite_uses(module_, program_);
}

bool Importer::import_from_units() {
  std::map<abi::Hash, std::vector<std::string>> wanted;
  for (const llvm::GlobalObject& object : module_.global_objects()) {
    const auto origin = origins_.find(object.getName());
    if (origin == origins_.end()) continue;
    links_.insert(origin->second.links.begin(), origin->second.links.end());
    const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&object);
    if (variable != nullptr && variable->isExternallyInitialized()) continue;
    if (object.isDeclaration() && origin->second.provider) {
      wanted[*origin->second.provider].push_back(object.getName().str());
    }
  }
  for (const auto& [id, names] : wanted) {
    link(std::move(opened_unit(id).module));
    opened_units_.erase(id);
    linked_units_.insert(id);
    for (const std::string& name : names) {
      if (module_.getNamedValue(name)->isDeclaration()) origins_[name].provider.reset();
    }
  }
  return !wanted.empty();
}

/// The support library's own declarations are in no table. The program may define them, as with operator new.
bool Importer::resolve_by_name(llvm::GlobalObject& declaration) {
  const abi::SymbolId by_name{{}, 0, declaration.getName().str()};
  const abi::Address address = is_allocator(by_name.name) ? 0 : program_.address_of(by_name);
  const std::optional<abi::SymbolId> definition =
      address != 0 ? program_.definition_of(by_name) : std::nullopt;
  if (address != 0) links_.insert({by_name, definition});
  if (!definition) return false;
  const std::string name = name_for(*definition);
  origins_.try_emplace(name, Origin{by_name.name, definition, definition->unit, {}});
  if (GlobalValue* present = module_.getNamedValue(name)) {
    declaration.replaceAllUsesWith(present);
    declaration.eraseFromParent();
  } else {
    declaration.setName(name);
  }
  return true;
}

bool Importer::import_from_support() {
  std::vector<llvm::GlobalObject*> wanted;
  for (llvm::GlobalObject& object : module_.global_objects()) {
    const llvm::StringRef name = object.getName();
    if (object.isDeclaration() && !name.starts_with("llvm.") && !name.starts_with("ferry.") &&
        !unsupported_.contains(name)) {
      wanted.push_back(&object);
    }
  }
  if (wanted.empty()) return false;
  std::vector<std::string> names;
  for (llvm::GlobalObject* object : wanted) {
    const auto origin = origins_.find(object->getName());
    const bool in_a_table = origin != origins_.end() && origin->second.symbol;
    if (in_a_table || !resolve_by_name(*object)) names.push_back(object->getName().str());
  }
  for (const Support& support : support_) {
    if (declares_any(module_, support.defined))
      link(read_bitcode_lazily(support.bitcode, module_.getContext()));
  }
  for (const std::string& name : names) {
    if (module_.getNamedValue(name)->isDeclaration()) unsupported_.insert(name);
  }
  return true;
}

void Importer::complete() {
  while (import_from_units() || import_from_support()) {
  }
}

void Importer::prune(llvm::ArrayRef<GlobalValue*> roots) {
  llvm::SmallPtrSet<const llvm::Value*, 32> reached(roots.begin(), roots.end());
  std::vector<llvm::User*> pending(roots.begin(), roots.end());
  const auto reach_operands = [&](llvm::User& user) {
    for (llvm::Value* operand : user.operands()) {
      auto* constant = llvm::dyn_cast_or_null<llvm::Constant>(operand);
      if (constant != nullptr && !llvm::isa<llvm::ConstantData>(constant) &&
          reached.insert(constant).second) {
        pending.push_back(constant);
      }
    }
  };
  while (!pending.empty()) {
    llvm::User* user = pending.back();
    pending.pop_back();
    reach_operands(*user);
    if (auto* function = llvm::dyn_cast<llvm::Function>(user)) {
      for (llvm::Instruction& instruction : llvm::instructions(*function)) reach_operands(instruction);
    }
  }
  std::vector<llvm::GlobalObject*> unreached;
  for (llvm::GlobalObject& object : module_.global_objects()) {
    if (!reached.contains(&object)) unreached.push_back(&object);
  }
  for (llvm::GlobalObject* object : unreached) drop_definition(*object);
  for (llvm::GlobalObject* object : unreached) {
    object->removeDeadConstantUsers();
    object->eraseFromParent();
  }
}

std::optional<abi::SymbolId> Importer::symbol_of(const GlobalValue& value) const {
  const auto origin = origins_.find(value.getName());
  if (origin != origins_.end() &&
      (origin->second.symbol || origin->second.provider || origin->second.is_absent))
    return origin->second.symbol;
  // A variable that the support library defines is its own, but a function stands in for the host's.
  if (value.hasLocalLinkage() || (llvm::isa<llvm::GlobalVariable>(value) && !value.isDeclaration()))
    return {};
  abi::SymbolId by_name{{}, 0, source_name(value)};
  return program_.address_of(by_name) != 0 ? std::optional(std::move(by_name)) : std::nullopt;
}

std::string Importer::source_name(const GlobalValue& value) const {
  const auto origin = origins_.find(value.getName());
  return origin != origins_.end() ? origin->second.name : value.getName().str();
}

void Importer::copy_origin(const GlobalValue& from, const GlobalValue& to) {
  origins_[to.getName()] = {source_name(from), symbol_of(from), std::nullopt, {}};
}

}  // namespace ferry::compiler
