// Every unit in the process, whether it was linked in, opened as a library or made by ferry::load.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

#include "interface/compiler.hpp"

namespace ferry::runtime {

/// Null if the unit has none.
const abi::SymbolFacts* facts_in(const abi::Unit& unit, std::uint32_t index);

class Registry : public abi::Program {
 public:
  /// Never destroyed: units leave it while the process exits.
  static Registry& instance();

  void add(const abi::Unit& unit);
  void remove(const abi::Unit& unit);
  /// The id under which the unit is registered.
  abi::Hash id_of(const abi::Unit& unit) const;
  /// Changes whenever a unit comes or goes.
  std::uint64_t generation() const { return generation_; }
  /// Whether a unit was left out because a later ferry made it.
  bool has_newer_unit() const { return has_newer_unit_; }

  /// Whether the process links the name as the one that compiled a kernel did.
  bool holds(const abi::Link& link) const;
  /// If the symbol guards its file's thread variables, runs their initialisers. False if none had to run.
  bool initialise(const abi::SymbolId& symbol) const;
  /// Null if the unit has none.
  const abi::SymbolFacts* facts_of(const abi::SymbolId& symbol) const;
  /// Calls `visit`, which must not use the registry, with each unit.
  void for_each_unit(const std::function<void(const abi::Unit&)>& visit) const;

  const abi::Unit* unit(abi::Hash id) const override;
  abi::Address address_of(const abi::SymbolId& symbol) const override;
  std::optional<abi::SymbolId> definition_at(abi::Address address) const override;
  std::optional<abi::SymbolId> definition_of(const abi::SymbolId& use) const override;
  std::optional<abi::SymbolId> symbol_at(abi::Address address) const override;
  bool read(abi::Address address, void* to, std::size_t size) const override;

 private:
  struct Entry {
    abi::Address address;
    abi::Hash id;
    const abi::Unit* unit;
    std::uint32_t index;

    abi::SymbolKind kind() const { return unit->kinds[index]; }
    abi::SymbolId symbol() const { return {id, index, {}}; }
  };

  /// In the order in which their units came.
  std::vector<Entry> entries_at(abi::Address address) const;
  std::vector<Entry> definitions_at(abi::Address address) const;

  mutable std::mutex mutex_;
  /// A unit's id is its hash, counted up if the same code is loaded again with globals of its own.
  std::map<abi::Hash, const abi::Unit*> units_;
  std::vector<abi::Hash> order_;
  // Built on demand, so that a program that starts no loop pays nothing.
  mutable std::vector<Entry> entries_;  // by address
  mutable std::size_t units_indexed_ = 0;
  std::atomic<std::uint64_t> generation_ = 1;
  std::atomic<bool> has_newer_unit_ = false;
};

/// For a message: its name if the dynamic linker knows one, or else its file.
std::string describe_function(abi::Address address);

}  // namespace ferry::runtime
