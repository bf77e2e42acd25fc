#include "ahead/future_program.hpp"

#include <cstring>

#include "runtime/code/cache.hpp"

namespace ferry::cli {
namespace {

// Valid addresses, in a part of the address space that Linux leaves empty.
constexpr abi::Address first_symbol = 0x0900'0000'0000;
constexpr abi::Address first_block = 0x1100'0000'0000;
constexpr unsigned spacing_bits = 20;

}  // namespace

FutureProgram::FutureProgram(const abi::ObjectDraft& draft, const abi::Program& library) : library_(library) {
  for (const abi::ObjectDraft::Symbol& symbol : draft.symbols) {
    const bool imported = !symbol.is_defined && !symbol.name.empty();
    abi::Address address = imported ? library.address_of({{}, 0, symbol.name}) : 0;
    if (address == 0 && symbol.same_as)
      address = first_symbol + (abi::Address{*symbol.same_as} << spacing_bits);
    const auto index = static_cast<std::uint32_t>(addresses_.size());
    addresses_.push_back(address);
    kinds_.push_back(symbol.kind);
    if (address == 0) continue;
    if (symbol.is_defined && !symbol.name.empty()) defined_.emplace(symbol.name, address);
    std::uint32_t& best = entries_.try_emplace(address, index).first->second;
    if (symbol.kind < kinds_[best]) best = index;
  }
  unit_ = {abi::unit_format,
           static_cast<std::uint32_t>(addresses_.size()),
           draft.unit_hash,
           draft.unit_bitcode.data(),
           draft.unit_bitcode.size(),
           addresses_.data(),
           kinds_.data()};
}

const abi::Unit* FutureProgram::unit(abi::Hash id) const {
  return id == unit_.hash ? &unit_ : library_.unit(id);
}

abi::Address FutureProgram::address_of(const abi::SymbolId& symbol) const {
  if (const auto found = defined_.find(symbol.name); found != defined_.end()) return found->second;
  return symbol.name.empty() && symbol.unit == unit_.hash ? addresses_.at(symbol.index & ~abi::callers_copy)
                                                          : library_.address_of(symbol);
}

std::optional<abi::SymbolId> FutureProgram::definition_at(abi::Address address) const {
  const auto found = entries_.find(address);
  if (found == entries_.end() || kinds_[found->second] > abi::SymbolKind::exported)
    return library_.definition_at(address);
  return abi::SymbolId{unit_.hash, found->second, {}};
}

std::optional<abi::SymbolId> FutureProgram::symbol_at(abi::Address address) const {
  const auto found = entries_.find(address);
  return found != entries_.end() ? std::optional(abi::SymbolId{unit_.hash, found->second, {}}) : std::nullopt;
}

bool FutureProgram::read(abi::Address address, void* to, std::size_t size) const {
  const abi::Hash place = runtime::hash_bytes({reinterpret_cast<const char*>(&address), sizeof address});
  // A lone byte may be the guard of a function's static, which most launches find initialised.
  const std::uint64_t value = size == 1 ? 1 : first_block + (place.low >> 42 << spacing_bits);
  if (size > sizeof value) return false;
  std::memcpy(to, &value, size);
  return true;
}

}  // namespace ferry::cli
