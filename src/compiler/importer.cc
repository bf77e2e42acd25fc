#include "compiler/importer.hpp"

#include <fmt/format.h>

#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include "compiler/bitcode.hpp"
#include "compiler/normalise.hpp"
#include "ferry/error.hpp"

namespace ferry::compiler {
namespace {

using llvm::GlobalValue;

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

std::string name_for_address(abi::Address address) { return fmt::format("ferry.at.{:x}", address); }

void drop_definition(llvm::GlobalObject& object) {
  if (auto* function = llvm::dyn_cast<llvm::Function>(&object)) {
    function->deleteBody();
  } else {
    llvm::cast<llvm::GlobalVariable>(object).setInitializer(nullptr);
  }
}

/// Leaves only functions and variables.
void remove_indirect_symbols(llvm::Module& module) {
  for (llvm::GlobalAlias& alias : llvm::make_early_inc_range(module.aliases())) {
    alias.replaceAllUsesWith(alias.getAliasee());
    alias.eraseFromParent();
  }
  for (llvm::GlobalIFunc& chosen : llvm::make_early_inc_range(module.ifuncs())) {
    auto* declaration = llvm::Function::Create(llvm::cast<llvm::FunctionType>(chosen.getValueType()),
                                               GlobalValue::ExternalLinkage, "", module);
    declaration->takeName(&chosen);
    chosen.replaceAllUsesWith(declaration);
    chosen.eraseFromParent();
  }
}

}  // namespace

Importer::Importer(llvm::Module& module, const abi::Program& program, llvm::ArrayRef<llvm::StringRef> support)
    : module_(module), program_(program) {
  for (const llvm::StringRef bitcode : support) support_.push_back({bitcode, defined_names(bitcode)});
}

Importer::UnitModule Importer::open_unit(abi::Hash id) {
  const abi::Unit* unit = program_.unit(id);
  if (unit == nullptr) throw Error(Cause::code, "a library was unloaded while a loop still used its code");
  unit_numbers_.emplace(id, unit_numbers_.size());
  UnitModule opened{read_bitcode_lazily({unit->bitcode, unit->bitcode_size}, module_.getContext()), {}};
  remove_indirect_symbols(*opened.module);

  llvm::GlobalVariable* list = opened.module->getNamedGlobal(abi::symbol_list_name);
  llvm::DenseMap<const llvm::Value*, std::uint32_t> indices;
  for (llvm::Value* value : list->getInitializer()->operands()) {
    indices.try_emplace(value, opened.symbols.size());
    opened.symbols.push_back(llvm::cast<GlobalValue>(value));
  }
  list->eraseFromParent();

  std::vector<llvm::GlobalObject*> objects;
  for (llvm::GlobalObject& object : opened.module->global_objects()) {
    if (!object.getName().starts_with("llvm.")) objects.push_back(&object);
  }
  for (llvm::GlobalObject* object : objects) {
    const auto index = indices.find(object);
    qualify(*object, id, index == indices.end() ? std::nullopt : std::optional(index->second), opened);
  }
  // Two values at one address, such as functions that the linker folded, are one value here.
  for (GlobalValue*& symbol : opened.symbols) {
    if (const auto origin = origins_.find(symbol->getName()); origin != origins_.end()) continue;
    GlobalValue* first = opened.module->getNamedValue(symbol->getName().rsplit('.').first);
    if (first == nullptr || !symbol->getName().starts_with("ferry.at.")) continue;
    if (first->isDeclaration() && !symbol->isDeclaration()) {
      first->replaceAllUsesWith(symbol);
      symbol->takeName(first);
      std::replace(opened.symbols.begin(), opened.symbols.end(), first, +symbol);
    } else {
      symbol->replaceAllUsesWith(first);
      symbol = first;
    }
  }
  return opened;
}

Importer::UnitModule& Importer::opened_unit(abi::Hash id) {
  const auto known = opened_units_.find(id);
  return known != opened_units_.end() ? known->second
                                      : opened_units_.emplace(id, open_unit(id)).first->second;
}

void Importer::qualify(llvm::GlobalObject& object, abi::Hash id, std::optional<std::uint32_t> index,
                       const UnitModule& unit) {
  const std::string plain = object.getName().str();
  if (object.hasAvailableExternallyLinkage() && is_stream_code(plain)) drop_definition(object);
  const abi::SymbolId own{id, index.value_or(0), {}};
  const abi::Address address = index ? program_.address_of(own) : 0;
  // Private constants can overlap, as strings with one ending do, so their address does not identify them.
  const bool shared = address != 0 && !object.isThreadLocal() &&
                      (llvm::isa<llvm::Function>(object) || !object.hasLocalLinkage());
  const std::optional<abi::SymbolId> definition = shared ? program_.definition_at(address) : std::nullopt;
  const bool overridden = address != 0 && object.isInterposable() && !object.isThreadLocal() && !definition;

  Origin origin{plain, address != 0 ? std::optional(own) : std::nullopt, std::nullopt, {}};
  std::string name = plain;
  if (is_allocator(plain) && !object.hasLocalLinkage()) {
    drop_definition(object);
  } else if (definition) {
    name = name_for_address(address);
    origin.symbol = definition;
    origin.provider = definition->unit;
    if (definition->unit != id || unit.symbols[definition->index] != &object) drop_definition(object);
  } else if (object.isDeclaration() || overridden || (shared && llvm::isa<llvm::GlobalVariable>(object))) {
    if (!object.hasAvailableExternallyLinkage()) drop_definition(object);
    const auto other = origins_.find(plain);
    if (shared && other != origins_.end() && other->second.symbol &&
        program_.address_of(*other->second.symbol) != address) {
      name = name_for_address(address);
    }
  } else if (!object.isThreadLocal() || object.hasLocalLinkage()) {
    name = fmt::format("{}.unit{}", plain, unit_numbers_.at(id));
    origin.provider = id;
  }

  Origin& recorded = origins_.try_emplace(name, origin).first->second;
  if (!recorded.symbol) recorded.symbol = origin.symbol;
  if (shared && !object.hasLocalLinkage()) recorded.links.insert({own, definition});
  object.setLinkage(object.hasExternalWeakLinkage() && address == 0 ? GlobalValue::ExternalWeakLinkage
                                                                    : GlobalValue::ExternalLinkage);
  object.setVisibility(GlobalValue::DefaultVisibility);
  object.setDSOLocal(false);
  object.setName(name);
  if (auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&object);
      variable != nullptr && address != 0 && !variable->isConstant() && variable->hasInitializer()) {
    // Host memory has the value. The initialiser stays only as a guess at the targets of indirect calls.
    variable->setExternallyInitialized(true);
  }
}

llvm::Function* Importer::declare_like(const llvm::Function& model) {
  if (llvm::Function* present = module_.getFunction(model.getName())) return present;
  return llvm::Function::Create(model.getFunctionType(), GlobalValue::ExternalLinkage, model.getName(),
                                module_);
}

llvm::Function* Importer::declare_function(const abi::SymbolId& symbol) {
  if (symbol.name.empty()) {
    const abi::Address address = program_.address_of(symbol);
    if (address == 0) return nullptr;
    if (llvm::Function* present = module_.getFunction(name_for_address(address))) return present;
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
      address != 0 ? program_.definition_at(address) : std::nullopt;
  if (address != 0) links_.insert({by_name, definition});
  if (!definition) return false;
  const std::string name = name_for_address(address);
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
  if (origin != origins_.end() && (origin->second.symbol || origin->second.provider))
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
