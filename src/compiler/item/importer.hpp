// Gathers a kernel's IR from the process's units and the support library, on demand.
//
// Names do not decide what a declaration means: the host's linker has decided already, and its answer is the
// address in the unit's table. So each value is named for the definition there, or else for its unit, and
// LLVM's linker then joins exactly what the host joined. Only what has no IR keeps its plain name.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ValueHandle.h>

#include "compiler/item/thread_variables.hpp"
#include "interface/compiler.hpp"

namespace ferry::compiler {

/// Bitcode that comes with the compiler.
struct Libraries {
  llvm::StringRef common, library, device;
  llvm::StringRef gpu_mathematics;  // the vendor's, or empty
};

class Importer {
 public:
  struct Origin {
    std::string name;                     // as the source's compiler spelled it
    std::optional<abi::SymbolId> symbol;  // if the host has it
    std::optional<abi::Hash> provider;    // the unit that has its IR
    std::set<abi::Link> links;
    bool is_absent = false;  // a weak name that nothing defines
  };

  Importer(llvm::Module& module, const abi::Program& program, llvm::ArrayRef<llvm::StringRef> support,
           ThreadVariables threads);

  /// Declares the function, if that symbol is one. `complete` brings its body.
  llvm::Function* declare_function(const abi::SymbolId& symbol);
  /// Declares every function that a unit already in use could call through a pointer.
  std::vector<llvm::Function*> declare_address_taken();
  /// Brings in a definition for each declaration that has one, until none is left.
  void complete();
  /// Erases whatever the roots do not reach.
  void prune(llvm::ArrayRef<llvm::GlobalValue*> roots);

  std::optional<abi::SymbolId> symbol_of(const llvm::GlobalValue& value) const;
  std::string source_name(const llvm::GlobalValue& value) const;
  /// Gives `to`, which must have a new name, the origin of `from`.
  void copy_origin(const llvm::GlobalValue& from, const llvm::GlobalValue& to);
  std::vector<abi::Link> links() const { return {links_.begin(), links_.end()}; }
  const ThreadVariables& threads() const { return threads_; }

 private:
  struct UnitModule {
    std::unique_ptr<llvm::Module> module;
    std::vector<llvm::WeakTrackingVH> symbols;
    unsigned unnamed = 0;
  };

  struct Support {
    llvm::StringRef bitcode;
    llvm::StringSet<> defined;
  };

  UnitModule open_unit(abi::Hash id);
  /// Opening a large unit takes milliseconds, so it is kept until linking uses it up.
  UnitModule& opened_unit(abi::Hash id);
  std::string name_for(const abi::SymbolId& definition);
  llvm::GlobalObject* part_from_name(llvm::GlobalObject& object, const abi::SymbolId& name, UnitModule& unit);
  /// These record the object's origin, and return its name in the kernel.
  std::string qualify(llvm::GlobalObject& object, const std::string& plain, abi::Hash id,
                      std::optional<std::uint32_t> index, UnitModule& unit);
  std::string qualify_thread_variable(llvm::GlobalVariable& variable, const std::string& plain,
                                      const abi::SymbolId& own);
  llvm::Function* declare_like(const llvm::Function& model);
  bool import_from_units();
  bool resolve_by_name(llvm::GlobalObject& declaration);
  bool import_from_support();
  void link(std::unique_ptr<llvm::Module> source);

  llvm::Module& module_;
  const abi::Program& program_;
  std::vector<Support> support_;
  ThreadVariables threads_;
  llvm::StringMap<Origin> origins_;
  llvm::StringSet<> unsupported_;  // names that the support library has been found to lack
  std::map<abi::Hash, std::size_t> unit_numbers_;
  std::map<abi::Hash, UnitModule> opened_units_;
  std::set<abi::Hash> linked_units_;
  std::set<abi::Link> links_;
};

}  // namespace ferry::compiler
