#include "compiler/unit/outline.hpp"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>

#include "compiler/unit/embed.hpp"

namespace ferry::compiler {
namespace {

using Symbol = abi::Outline::Symbol;

constexpr std::uint64_t page_size = 4096;

/// Returns its offset. LLVM gives no bytes for a value that holds a pointer, or is longer than 64 kB.
std::optional<std::uint64_t> append(llvm::GlobalVariable& variable, std::string& constants) {
  const llvm::DataLayout& layout = variable.getDataLayout();
  const llvm::Align alignment = layout.getPreferredAlign(&variable);
  variable.setConstant(true);
  const llvm::Constant* bytes = llvm::ReadByteArrayFromGlobal(&variable, 0);
  if (bytes == nullptr || alignment > page_size) return std::nullopt;
  const std::uint64_t offset = llvm::alignTo(constants.size(), alignment);
  constants.resize(offset + std::max<std::uint64_t>(1, layout.getTypeAllocSize(variable.getValueType())));
  if (const auto* data = llvm::dyn_cast<llvm::ConstantDataArray>(bytes))
    llvm::copy(data->getRawDataValues(), &constants[offset]);
  return offset;
}

}  // namespace

std::optional<abi::Outline> outline_unit(llvm::Module& module, std::string_view variable_left_out) {
  const llvm::GlobalVariable* exports = module.getNamedGlobal(abi::exports_name);
  EmbeddedUnit unit = embed_unit(module);
  abi::Outline outline{std::move(unit.bitcode), unit.hash, std::vector<Symbol>(unit.values.size())};
  for (const auto [value, symbol] : llvm::zip(unit.values, outline.symbols)) {
    if (value->isDeclarationForLinker()) {
      symbol = {Symbol::import, 0, value->getName().str()};
    } else if (value->hasName() && value->getName() == llvm::StringRef(variable_left_out)) {
      symbol.name = variable_left_out;
    } else if (llvm::isa<llvm::GlobalVariable>(value) && value != exports) {
      auto* variable = const_cast<llvm::GlobalVariable*>(llvm::cast<llvm::GlobalVariable>(value));
      const std::optional<std::uint64_t> offset = append(*variable, outline.constants);
      if (!offset) return std::nullopt;
      symbol = {Symbol::constant, *offset};
    }
  }
  for (const llvm::Value* value : exports->getInitializer()->operand_values()) {
    std::optional<std::uint32_t>& index = outline.exports.emplace_back();
    if (const auto* function = llvm::dyn_cast<llvm::Function>(value)) {
      index = unit.index_of(*function);
      if (*index >= outline.symbols.size() || function->isDeclarationForLinker()) return std::nullopt;
      outline.symbols[*index].kind = Symbol::function;
    }
  }
  return outline;
}

}  // namespace ferry::compiler
