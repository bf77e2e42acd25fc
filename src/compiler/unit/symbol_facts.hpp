// Works out a unit's abi::SymbolFacts, from its IR as Clang wrote it.
//
// A thread variable is scratch if a single function names it, and does not return its address. The caller of
// a loop can then have touched it only as an item would.
#pragma once

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/Module.h>

#include "format/unit.hpp"

namespace ferry::compiler {

/// Clang's names for the function that initialises a file's thread variables, and for its guard.
inline constexpr llvm::StringLiteral thread_initialiser_name = "__tls_init";
inline constexpr llvm::StringLiteral thread_guard_name = "__tls_guard";

bool holds_pointers(const llvm::Type* type);
/// Whether the variable says that another has been initialised.
bool is_guard(llvm::StringRef name);
/// std::call_once passes its arguments in thread variables, and leaves nothing there.
bool is_once_variable(llvm::StringRef name);

class SymbolStudy {
 public:
  explicit SymbolStudy(const llvm::Module& module);

  abi::SymbolFacts facts_of(const llvm::GlobalValue& value) const;

 private:
  llvm::SmallPtrSet<const llvm::GlobalValue*, 8> scratch_;
};

}  // namespace ferry::compiler
