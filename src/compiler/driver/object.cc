#include "compiler/driver/object.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "compiler/driver/object_loops.hpp"
#include "compiler/ir/bitcode.hpp"
#include "compiler/ir/machine.hpp"
#include "compiler/ir/passes.hpp"
#include "compiler/unit/embed.hpp"
#include "ferry/error.hpp"
#include "format/precompiled.hpp"
#include "interface/clang_frontend.hpp"

namespace ferry::compiler {
namespace {

using llvm::ConstantStruct;
using llvm::GlobalValue;

constexpr const char* kernels_name = "ferry.kernels";

/// The bodies that the request maps. Nothing else is kept merely because a front end listed it.
std::vector<llvm::Function*> take_mapped_bodies(llvm::Module& module, const abi::ObjectRequest& request) {
  llvm::GlobalVariable* exports = module.getNamedGlobal(abi::exports_name);
  std::vector<llvm::Function*> bodies;
  bodies.reserve(request.maps.size());
  for (const abi::ObjectRequest::Map& map : request.maps) {
    llvm::Constant* body = exports->getInitializer()->getAggregateElement(2 * map.function + 1);
    if (body->isNullValue()) throw Error(Cause::code, map.unmappable);
    bodies.push_back(llvm::cast<llvm::Function>(body));
  }
  exports->eraseFromParent();
  return bodies;
}

/// The object gets its own copy of the library code that has IR, such as ferry_sum. Its kernels then depend
/// on no one version of the library.
void copy_library_code(llvm::Module& module, const abi::Program& library) {
  std::set<std::string> copied;
  for (std::size_t before = -1; before != copied.size();) {
    before = copied.size();
    std::set<abi::Hash> units;
    for (const llvm::Function& function : module) {
      // What serves loaded functions needs the compiler in any case.
      if (!function.isDeclaration() || function.getName().contains("LoadedCall")) continue;
      const auto definition = library.definition_at(library.address_of({{}, 0, function.getName().str()}));
      if (definition && copied.emplace(function.getName()).second) units.insert(definition->unit);
    }
    for (const abi::Hash id : units) {
      const abi::Unit& unit = *library.unit(id);
      auto source = read_bitcode_lazily({unit.bitcode, unit.bitcode_size}, module.getContext());
      for (const GlobalValue& value : source->global_values()) {
        const GlobalValue* own = module.getNamedValue(value.getName());
        if (!value.isDeclarationForLinker() && (own == nullptr || own->isDeclaration()))
          copied.emplace(value.getName());
      }
      link_needed(module, std::move(source));
    }
  }
  for (const std::string& name : copied) {
    GlobalValue* value = module.getNamedValue(name);
    if (value != nullptr && !value->isDeclaration()) value->setLinkage(GlobalValue::InternalLinkage);
  }
}

llvm::Constant* array_of(llvm::Module& module, llvm::ArrayRef<llvm::Constant*> elements) {
  if (elements.empty()) return llvm::Constant::getNullValue(llvm::PointerType::get(module.getContext(), 0));
  auto* type = llvm::ArrayType::get(elements.front()->getType(), elements.size());
  return define_constant(module, llvm::ConstantArray::get(type, elements), "ferry.array");
}

/// A loop's kernels are found by its body, so another form of the loop needs another body.
llvm::Function* define_twin(llvm::Function& body) {
  auto* twin = llvm::Function::Create(body.getFunctionType(), GlobalValue::InternalLinkage, "ferry.in_place",
                                      body.getParent());
  twin->setUWTableKind(llvm::UWTableKind::Default);
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(body.getContext(), "", twin));
  builder.CreateCall(&body, {twin->getArg(0), twin->getArg(1), twin->getArg(2)});
  builder.CreateRetVoid();
  return twin;
}

/// An abi::Pointers.
llvm::Constant* describe_pointers(const abi::ObjectRequest::Map& map, llvm::Function& body) {
  llvm::Module& module = *body.getParent();
  llvm::IRBuilder<> builder(module.getContext());
  std::vector<llvm::Constant*> flags;
  std::size_t reach = 0;
  for (const detail::Column& column : map.columns_in_place) {
    flags.push_back(builder.getInt8(column.access == detail::Column::address));
    if (column.access == detail::Column::address) reach = std::max(reach, column.element_size);
  }
  return define_constant(module,
                         ConstantStruct::getAnon({&body, array_of(module, flags), builder.getInt64(reach)}),
                         "ferry.pointers");
}

/// One of the bodies may be null.
void define_map(llvm::Module& module, const abi::ObjectRequest::Map& map, llvm::Function* on_copies,
                llvm::Function* in_place) {
  if (const GlobalValue* taken = module.getNamedValue(map.name);
      taken != nullptr && !taken->isDeclaration()) {
    throw Error(Cause::code, "the files already define " + map.name + "; rename it, or leave out that --fn");
  }
  llvm::IRBuilder<> builder(module.getContext());
  llvm::Type* pointer = builder.getPtrTy();
  std::vector<llvm::Type*> parameters{builder.getInt64Ty()};
  parameters.insert(parameters.end(), map.columns.size(), pointer);
  auto* function = llvm::Function::Create(llvm::FunctionType::get(builder.getInt32Ty(), parameters, false),
                                          GlobalValue::ExternalLinkage, map.name, module);
  if (GlobalValue* declared = module.getNamedValue(map.name); declared != function) {
    declared->replaceAllUsesWith(function);
    function->takeName(declared);
    declared->eraseFromParent();
  }
  function->setUWTableKind(llvm::UWTableKind::Default);
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", function));

  llvm::Value* arrays = builder.CreateAlloca(llvm::ArrayType::get(pointer, map.columns.size()));
  std::vector<llvm::Constant*> columns;
  for (const auto [k, column] : llvm::enumerate(map.columns)) {
    builder.CreateStore(function->getArg(k + 1), builder.CreateConstGEP1_64(pointer, arrays, k));
    columns.push_back(
        ConstantStruct::getAnon({builder.getInt64(0), builder.getInt64(column.element_size),
                                 builder.getInt64(column.alignment), builder.getInt64(column.access)}));
  }
  llvm::Constant* body = on_copies != nullptr ? on_copies : llvm::Constant::getNullValue(pointer);
  llvm::Constant* description =
      define_constant(module,
                      ConstantStruct::getAnon({builder.CreateGlobalString(map.name), body,
                                               builder.getInt64(columns.size()), array_of(module, columns)}),
                      "ferry.map");
  std::vector<llvm::Value*> arguments{description, function->getArg(0), arrays};
  if (in_place != nullptr) arguments.push_back(describe_pointers(map, *in_place));
  const auto types = llvm::map_to_vector(arguments, std::mem_fn(&llvm::Value::getType));
  const llvm::FunctionCallee run =
      module.getOrInsertFunction(in_place != nullptr ? "ferry_run_pointer_map" : "ferry_run_map",
                                 llvm::FunctionType::get(builder.getInt32Ty(), types, false));
  builder.CreateRet(builder.CreateCall(run, arguments));
}

/// Erases the private functions and constants that nothing uses, but for the bodies.
void remove_unused(llvm::Module& module, llvm::TargetMachine& machine,
                   llvm::ArrayRef<llvm::Function*> bodies) {
  const std::vector<llvm::Constant*> kept(bodies.begin(), bodies.end());
  auto* holder = llvm::dyn_cast<llvm::GlobalVariable>(array_of(module, kept));
  if (holder != nullptr) holder->setLinkage(GlobalValue::ExternalLinkage);
  run_passes(module, machine, "globaldce");
  if (holder != nullptr) holder->eraseFromParent();
}

/// An abi::Precompiled, whose kernels are left undefined.
void define_table(llvm::Module& module, llvm::ArrayRef<FoundLoop> loops, llvm::Constant* unit) {
  llvm::IRBuilder<> builder(module.getContext());
  llvm::Constant* null = llvm::Constant::getNullValue(builder.getPtrTy());
  std::vector<llvm::Constant*> entries;
  for (const FoundLoop& loop : loops) {
    entries.push_back(ConstantStruct::getAnon({loop.body, loop.strided != nullptr ? loop.strided : null}));
  }
  llvm::Constant* table = define_constant(
      module,
      ConstantStruct::getAnon({builder.getInt32(abi::precompiled_format), builder.getInt32(entries.size()),
                               array_of(module, entries), unit,
                               module.getOrInsertGlobal(kernels_name, builder.getInt8Ty())}),
      "ferry.precompiled");
  register_while_loaded(module, table, "ferry_register_precompiled", "ferry_unregister_precompiled");
}

std::vector<abi::ObjectDraft::Symbol> describe_symbols(const EmbeddedUnit& unit, const llvm::Module& module) {
  std::vector<abi::ObjectDraft::Symbol> symbols;
  llvm::DenseMap<const llvm::Value*, std::uint32_t> first;
  for (const auto [index, kind] : llvm::enumerate(unit.kinds)) {
    abi::ObjectDraft::Symbol& symbol = symbols.emplace_back(kind);
    const GlobalValue* value = listed_value(module, index);
    if (value == nullptr) continue;
    symbol.same_as = first.try_emplace(value, index).first->second;
    symbol.is_defined = !value->isDeclaration();
    if (!value->hasLocalLinkage()) symbol.name = value->getName();
  }
  return symbols;
}

}  // namespace

abi::ObjectDraft draft_object(llvm::LLVMContext& context, const abi::ObjectRequest& request,
                              const abi::Program& library) {
  const auto machine = create_machine(Processor::any_cpu);
  const std::unique_ptr<llvm::Module> module = read_bitcode(request.bitcode, context);
  const std::vector<llvm::Function*> mapped = take_mapped_bodies(*module, request);
  remove_unused(*module, *machine, mapped);
  copy_library_code(*module, library);

  std::vector<FoundLoop> loops = find_loops(*module);
  abi::ObjectDraft draft{.loops{loops.size()}};
  for (const auto [map, body] : llvm::zip(request.maps, mapped)) {
    const auto add_loop = [&](llvm::Function* function, const std::vector<detail::Column>& columns) {
      loops.push_back({function});
      draft.loops.push_back({.columns = columns});
      return function;
    };
    llvm::Function* on_copies = map.takes_copies ? add_loop(body, map.columns) : nullptr;
    llvm::Function* in_place =
        map.columns_in_place.empty() ? nullptr : add_loop(define_twin(*body), map.columns_in_place);
    define_map(*module, map, on_copies, in_place);
  }

  EmbeddedUnit unit = embed_unit(*module);
  for (auto [found, loop] : llvm::zip(loops, draft.loops)) {
    loop.body = unit.index_of(found.strided != nullptr ? *found.strided : *found.body);
  }
  if (!loops.empty()) define_table(*module, loops, unit.description);
  llvm::StripDebugInfo(*module);
  run_passes(*module, *machine, "default<O2>", {.unroll = true, .vectorise = true});
  list_declarations(*module);

  draft.symbols = describe_symbols(unit, *module);
  draft.native_bitcode = write_bitcode(*module);
  draft.unit_bitcode = std::move(unit.bitcode);
  draft.unit_hash = unit.hash;
  return draft;
}

std::string finish_object(llvm::LLVMContext& context, const abi::ObjectDraft& draft,
                          std::string_view kernels) {
  const std::unique_ptr<llvm::Module> module = read_bitcode(draft.native_bitcode, context);
  if (llvm::GlobalVariable* declared = module->getNamedGlobal(kernels_name)) {
    llvm::Constant* counted =
        ConstantStruct::getAnon({llvm::ConstantInt::get(llvm::Type::getInt64Ty(context), kernels.size()),
                                 llvm::ConstantDataArray::getString(context, kernels, false)});
    llvm::GlobalVariable* defined = define_constant(*module, counted, "");
    declared->replaceAllUsesWith(defined);
    defined->takeName(declared);
    declared->eraseFromParent();
  }
  return generate_code(*module, *create_machine(Processor::any_cpu), Output::object);
}

}  // namespace ferry::compiler
