// The process in which an object will run, as far as the compiler can know it when the object is built.
//
// Nothing of the user's is loaded, so no initialiser runs and no symbol needs to exist yet. Symbols have
// made-up addresses, and memory holds a distinct made-up pointer in each place. That is enough to specialise
// on, since a recipe holds no address, and its guards are tested against the real memory at each launch.
#pragma once

#include <map>

#include "interface/compiler.hpp"
#include "interface/object.hpp"

namespace ferry::cli {

class FutureProgram : public abi::Program {
 public:
  /// `library` answers for ferry's own code, and for the system's libraries.
  FutureProgram(const abi::ObjectDraft& draft, const abi::Program& library);

  const abi::Unit* unit(abi::Hash id) const override;
  abi::Address address_of(const abi::SymbolId& symbol) const override;
  std::optional<abi::SymbolId> definition_at(abi::Address address) const override;
  std::optional<abi::SymbolId> symbol_at(abi::Address address) const override;
  bool read(abi::Address address, void* to, std::size_t size) const override;

 private:
  const abi::Program& library_;
  std::vector<abi::Address> addresses_;
  std::vector<abi::SymbolKind> kinds_;
  std::map<std::string, abi::Address> defined_;    // by name
  std::map<abi::Address, std::uint32_t> entries_;  // the best for each address
  abi::Unit unit_;
};

}  // namespace ferry::cli
