#include "compiler/unit/embed.hpp"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/xxhash.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "compiler/ir/bitcode.hpp"
#include "compiler/ir/call_graph.hpp"
#include "compiler/unit/symbol_facts.hpp"
#include "format/unit.hpp"

namespace ferry::compiler {
namespace {

using abi::SymbolKind;

constexpr const char* addresses_name = "ferry.addresses";
constexpr const char* declarations_name = "ferry.declarations";
constexpr int before_users_initialisers = 100;

struct Symbol {
  llvm::GlobalValue* value;
  SymbolKind kind;
  bool is_body = false;  // the entry before it says where the name leads
  abi::SymbolFacts facts{};
};

bool holds_labels(const llvm::Constant& constant) {
  if (llvm::isa<llvm::BlockAddress>(constant)) return true;
  return !llvm::isa<llvm::GlobalValue>(constant) &&
         llvm::any_of(constant.operands(),
                      [](const llvm::Use& part) { return holds_labels(*llvm::cast<llvm::Constant>(part)); });
}

/// Clang leaves these for the passes that lower a profile's counters, which erase them.
bool is_for_profiler(llvm::StringRef name) {
  return name.starts_with("__profn_") || name.starts_with("__covrec_") ||
         name.starts_with("__llvm_coverage_");
}

bool needs_address(const llvm::GlobalObject& object) {
  if (object.getName().starts_with("llvm.") || object.getSection() == "llvm.metadata") return false;
  if (is_for_profiler(object.getName())) return false;
  // The linker may drop this group, and a reference into it would then be an error.
  if (object.hasLocalLinkage() && object.hasComdat()) return false;
  if (object.isDeclaration()) return !object.use_empty();
  if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&object)) {
    // The host's labels are of no use to a kernel, which makes its own table of them.
    return !holds_labels(*variable->getInitializer());
  }
  const auto* function = llvm::dyn_cast<llvm::Function>(&object);
  return function == nullptr || !function->isDiscardableIfUnused() || function->isInterposable() ||
         function->hasAddressTaken();
}

/// Any copy of an inline function or variable is as good as another.
bool may_lead_elsewhere(const llvm::GlobalValue& value, Linking linking) {
  if (value.hasLocalLinkage() || value.hasComdat()) return false;
  return linking == Linking::by_user || !value.isDSOLocal() || value.isInterposable();
}

std::vector<Symbol> list_symbols(llvm::Module& module, Linking linking) {
  std::vector<Symbol> symbols;
  for (llvm::GlobalObject& object : module.global_objects()) {
    if (!needs_address(object)) continue;
    const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&object);
    const bool changes = variable != nullptr && !variable->isConstant();
    const SymbolKind name_kind = object.isInterposable() ? SymbolKind::declaration : SymbolKind::exported;
    if (object.isThreadLocal()) {
      symbols.push_back({&object, SymbolKind::thread_variable});
    } else if (object.isDeclarationForLinker() || (variable != nullptr && object.isInterposable())) {
      symbols.push_back({&object, SymbolKind::declaration});
    } else if (changes || !may_lead_elsewhere(object, linking)) {
      symbols.push_back({&object, SymbolKind::definition});
    } else {
      symbols.push_back({&object, name_kind});
      symbols.push_back({&object, SymbolKind::definition, true});
    }
  }
  for (llvm::GlobalAlias& alias : module.aliases()) {
    if (!alias.use_empty() && !alias.isThreadLocal() && may_lead_elsewhere(alias, linking))
      symbols.push_back({&alias, SymbolKind::declaration});
  }
  for (llvm::GlobalIFunc& chosen : module.ifuncs()) {
    if (!chosen.use_empty()) symbols.push_back({&chosen, SymbolKind::declaration});
  }
  const SymbolStudy study(module);
  for (Symbol& symbol : symbols) symbol.facts = study.facts_of(*symbol.value);
  return symbols;
}

llvm::Constant* array_of(llvm::LLVMContext& context, llvm::ArrayRef<llvm::Constant*> pointers) {
  return llvm::ConstantArray::get(llvm::ArrayType::get(llvm::PointerType::get(context, 0), pointers.size()),
                                  pointers);
}

std::string capture_bitcode(const llvm::Module& module, const std::vector<Symbol>& symbols) {
  llvm::ValueToValueMapTy copies;
  const std::unique_ptr<llvm::Module> copy = llvm::CloneModule(module, copies);
  llvm::stripNonLineTableDebugInfo(*copy);
  for (llvm::Function& function : *copy) {
    if (may_be_called_through_pointer(function)) function.addFnAttr(abi::address_taken_attribute);
  }
  std::vector<llvm::Constant*> values;
  values.reserve(symbols.size());
  for (const Symbol& symbol : symbols) {
    values.push_back(llvm::cast<llvm::Constant>(copies[symbol.value]));
    auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(values.back());
    if ((symbol.facts.flags & abi::SymbolFacts::scratch) != 0) variable->addAttribute(abi::scratch_attribute);
    if ((symbol.facts.flags & abi::SymbolFacts::initialises) != 0)
      variable->addAttribute(abi::initialises_attribute);
  }
  define_constant(*copy, array_of(module.getContext(), values), abi::symbol_list_name);
  return write_bitcode(*copy);
}

llvm::IRBuilder<> start_function(llvm::Module& module, llvm::Type* result, llvm::StringRef name,
                                 llvm::ArrayRef<llvm::Type*> parameters = {}) {
  auto* function = llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                          llvm::GlobalValue::InternalLinkage, name, module);
  return llvm::IRBuilder<>(llvm::BasicBlock::Create(module.getContext(), "", function));
}

llvm::Function* thread_variable_accessor(const Symbol& symbol) {
  llvm::Module& module = *symbol.value->getParent();
  auto builder = start_function(module, symbol.value->getType(), "ferry.thread_variable",
                                {llvm::Type::getInt1Ty(module.getContext())});
  llvm::Instruction* done = builder.CreateRet(builder.CreateThreadLocalAddress(symbol.value));
  llvm::Function* accessor = done->getFunction();
  if ((symbol.facts.flags & abi::SymbolFacts::initialises) != 0) {
    accessor->setUWTableKind(llvm::UWTableKind::Default);
    builder.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(accessor->getArg(0), done, false));
    builder.CreateCall(module.getFunction(thread_initialiser_name));
  }
  return accessor;
}

llvm::GlobalVariable* define_addresses(llvm::Module& module, const std::vector<Symbol>& symbols) {
  llvm::LLVMContext& context = module.getContext();
  std::vector<llvm::Constant*> addresses;
  std::vector<llvm::Metadata*> declarations;
  for (const Symbol& symbol : symbols) {
    declarations.push_back(nullptr);
    if (symbol.kind == SymbolKind::thread_variable) {
      addresses.push_back(thread_variable_accessor(symbol));
    } else if (symbol.value->isDeclarationForLinker()) {
      addresses.push_back(llvm::Constant::getNullValue(symbol.value->getType()));
      declarations.back() = llvm::MDString::get(context, symbol.value->getName());
    } else {
      addresses.push_back(symbol.value);
      if (symbol.is_body) declarations.back() = llvm::MDNode::get(context, {});
    }
  }
  module.getOrInsertNamedMetadata(declarations_name)->addOperand(llvm::MDNode::get(context, declarations));
  llvm::GlobalVariable* table = define_constant(module, array_of(context, addresses), addresses_name);
  table->setConstant(false);
  llvm::appendToCompilerUsed(module, {table});
  return table;
}

llvm::GlobalVariable* define_facts(llvm::Module& module, const std::vector<Symbol>& symbols) {
  std::vector<std::uint64_t> words;
  for (const Symbol& symbol : symbols)
    words.insert(words.end(),
                 {symbol.facts.name | std::uint64_t{symbol.facts.flags} << 32, symbol.facts.size});
  return define_constant(module, llvm::ConstantDataArray::get(module.getContext(), words), "ferry.facts");
}

/// A function with no instructions would have the address of whatever follows it.
void give_an_instruction(llvm::Function& function) {
  if (function.isDeclaration() || function.hasFnAttribute(llvm::Attribute::Naked)) return;
  llvm::Instruction* end = function.getEntryBlock().getTerminator();
  if (llvm::isa<llvm::UnreachableInst>(end))
    llvm::IRBuilder<>(end).CreateIntrinsic(llvm::Intrinsic::trap, {});
}

/// The reference is weak, so that an object with no loop of its own links without ferry's library.
llvm::Function* call_if_linked(llvm::Module& module, llvm::StringRef name, llvm::Constant* unit) {
  llvm::Type* nothing = llvm::Type::getVoidTy(module.getContext());
  auto* callee =
      llvm::cast<llvm::Function>(module.getOrInsertFunction(name, nothing, unit->getType()).getCallee());
  if (callee->isDeclaration()) callee->setLinkage(llvm::GlobalValue::ExternalWeakLinkage);
  auto builder = start_function(module, nothing, ("ferry.call." + name).str());
  llvm::Instruction* done = builder.CreateRetVoid();
  builder.SetInsertPoint(done);
  builder.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(builder.CreateIsNotNull(callee), done, false));
  builder.CreateCall(callee, {unit});
  return done->getFunction();
}

}  // namespace

llvm::GlobalVariable* define_constant(llvm::Module& module, llvm::Constant* value, llvm::StringRef name) {
  auto* variable = new llvm::GlobalVariable(module, value->getType(), true,
                                            llvm::GlobalValue::InternalLinkage, value, name);
  variable->setAlignment(llvm::Align(8));
  return variable;
}

void register_while_loaded(llvm::Module& module, llvm::Constant* argument, llvm::StringRef on_load,
                           llvm::StringRef on_unload) {
  llvm::appendToGlobalCtors(module, call_if_linked(module, on_load, argument), before_users_initialisers);
  llvm::appendToGlobalDtors(module, call_if_linked(module, on_unload, argument), before_users_initialisers);
}

std::uint32_t EmbeddedUnit::index_of(const llvm::GlobalValue& function) const {
  return values.rend() - std::find(values.rbegin(), values.rend(), &function) - 1;
}

const llvm::GlobalValue* listed_value(const llvm::Module& module, std::uint32_t index) {
  const llvm::Constant* entry =
      module.getNamedGlobal(addresses_name)->getInitializer()->getAggregateElement(index);
  return llvm::dyn_cast<llvm::GlobalValue>(entry->stripPointerCastsAndAliases());
}

EmbeddedUnit embed_unit(llvm::Module& module, Linking linking) {
  if (module.getNamedGlobal(addresses_name) != nullptr) return {};
  const std::vector<Symbol> symbols = list_symbols(module, linking);
  if (symbols.empty()) return {};
  std::string bitcode = capture_bitcode(module, symbols);
  const llvm::XXH128_hash_t hash = llvm::xxh3_128bits(llvm::arrayRefFromStringRef(bitcode));
  std::vector<std::uint8_t> kinds;
  kinds.reserve(symbols.size());
  for (const Symbol& symbol : symbols) kinds.push_back(static_cast<std::uint8_t>(symbol.kind));

  llvm::LLVMContext& context = module.getContext();
  llvm::IRBuilder<> constants(context);
  llvm::Constant* unit = define_constant(
      module,
      llvm::ConstantStruct::getAnon(
          {constants.getInt32(abi::unit_format), constants.getInt32(symbols.size()),
           constants.getInt64(hash.low64), constants.getInt64(hash.high64),
           define_constant(module, llvm::ConstantDataArray::getString(context, bitcode, false),
                           "ferry.bitcode"),
           constants.getInt64(bitcode.size()), define_addresses(module, symbols),
           define_constant(module, llvm::ConstantDataArray::get(context, kinds), "ferry.kinds"),
           define_facts(module, symbols)}),
      "ferry.unit");
  register_while_loaded(module, unit, "ferry_register_unit", "ferry_unregister_unit");

  EmbeddedUnit embedded{unit, std::move(bitcode), {hash.low64, hash.high64}};
  for (const Symbol& symbol : symbols) {
    embedded.kinds.push_back(symbol.kind);
    embedded.values.push_back(symbol.value);
  }
  return embedded;
}

void list_declarations(llvm::Module& module) {
  llvm::NamedMDNode* declarations = module.getNamedMetadata(declarations_name);
  if (declarations == nullptr) return;
  llvm::GlobalVariable* table = module.getNamedGlobal(addresses_name);
  std::vector<llvm::Constant*> addresses;
  for (const auto [index, note] : llvm::enumerate(declarations->getOperand(0)->operands())) {
    llvm::Constant* entry = table->getInitializer()->getAggregateElement(index);
    if (auto* function = llvm::dyn_cast<llvm::Function>(entry)) give_an_instruction(*function);
    if (const auto* name = llvm::dyn_cast_or_null<llvm::MDString>(note)) {
      llvm::GlobalValue* declared = module.getNamedValue(name->getString());
      if (declared != nullptr) declared->removeDeadConstantUsers();
      if (declared != nullptr && !declared->use_empty()) entry = declared;
    } else if (auto* body = llvm::dyn_cast<llvm::GlobalValue>(entry); note && body != nullptr) {
      // Made any earlier, the optimiser would see through it.
      entry = llvm::GlobalAlias::create(llvm::GlobalValue::PrivateLinkage, "ferry.body", body);
    }
    addresses.push_back(entry);
  }
  table->setInitializer(array_of(module.getContext(), addresses));
  declarations->eraseFromParent();
}

}  // namespace ferry::compiler
