// Every unit in the process, whether it was linked in, opened as a library or made by ferry::load.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <unordered_map>

#include "abi/compiler.hpp"

namespace ferry::runtime {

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

  const abi::Unit* unit(abi::Hash id) const override;
  abi::Address address_of(const abi::SymbolId& symbol) const override;
  std::optional<abi::SymbolId> definition_at(abi::Address address) const override;
  std::optional<abi::SymbolId> symbol_at(abi::Address address) const override;
  bool read(abi::Address address, void* to, std::size_t size) const override;

 private:
  struct Entry {
    abi::Hash unit;
    std::uint32_t index;
    abi::SymbolKind kind;
  };

  std::optional<Entry> entry_at(abi::Address address) const;

  mutable std::mutex mutex_;
  /// A unit's id is its hash, counted up if the same code is loaded again with globals of its own.
  std::map<abi::Hash, const abi::Unit*> units_;
  std::vector<abi::Hash> order_;
  // Built on demand, so that a program that starts no loop pays nothing.
  mutable std::unordered_map<abi::Address, Entry> entries_;
  mutable std::size_t units_indexed_ = 0;
  std::atomic<std::uint64_t> generation_ = 1;
  std::atomic<bool> has_newer_unit_ = false;
};

/// For a message: its name if the dynamic linker knows one, or else its file.
std::string describe_function(abi::Address address);

}  // namespace ferry::runtime
