// Makes a module into a unit (format/unit.hpp): it carries its own IR and registers it when loaded.
#pragma once

#include <string>
#include <vector>

#include <llvm/ADT/StringRef.h>

#include "format/unit.hpp"

namespace llvm {
class Constant;
class GlobalValue;
class GlobalVariable;
class Module;
}  // namespace llvm

namespace ferry::compiler {

struct EmbeddedUnit {
  llvm::Constant* description = nullptr;  // the abi::Unit; null if the module has nothing to list
  std::string bitcode;
  abi::Hash hash;
  std::vector<abi::SymbolKind> kinds;
  std::vector<const llvm::GlobalValue*> values;  // until the module is optimised

  /// The entry for a function's own body.
  std::uint32_t index_of(const llvm::GlobalValue& function) const;
};

/// A user's linker can lead any name elsewhere, as --wrap does.
enum class Linking { by_ferry, by_user };

/// Runs before optimisation. It lists every variable and every function whose address matters, which keeps
/// the optimiser from changing their layout or dropping them.
EmbeddedUnit embed_unit(llvm::Module& module, Linking linking = Linking::by_ferry);

/// Runs after optimisation, and completes the table. Listing a declaration earlier could make a link error of
/// a call that the optimiser removes.
void list_declarations(llvm::Module& module);

/// What an entry of the unit's table points to, or null.
const llvm::GlobalValue* listed_value(const llvm::Module& module, std::uint32_t index);

llvm::GlobalVariable* define_constant(llvm::Module& module, llvm::Constant* value, llvm::StringRef name);

/// Has the module pass `argument` to one of the library's functions when it is loaded, and to another when it
/// is unloaded.
void register_while_loaded(llvm::Module& module, llvm::Constant* argument, llvm::StringRef on_load,
                           llvm::StringRef on_unload);

}  // namespace ferry::compiler
