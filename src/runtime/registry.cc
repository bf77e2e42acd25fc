#include "runtime/registry.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>

#include "runtime/entry.hpp"
#include "runtime/memory/page_reader.hpp"

namespace ferry::runtime {

Registry& Registry::instance() {
  static Registry& registry = *new Registry;
  return registry;
}

void Registry::add(const abi::Unit& unit) {
  if (unit.format > abi::unit_format) {
    has_newer_unit_ = true;
    return;
  }
  const std::scoped_lock lock(mutex_);
  abi::Hash id = unit.hash;
  while (!units_.emplace(id, &unit).second) ++id.low;
  order_.push_back(id);
  ++generation_;
}

void Registry::remove(const abi::Unit& unit) {
  const std::scoped_lock lock(mutex_);
  const auto last =
      std::ranges::find(order_.rbegin(), order_.rend(), &unit, [&](abi::Hash id) { return units_[id]; });
  if (last == order_.rend()) return;
  units_.erase(*last);
  order_.erase(std::next(last).base());
  if (units_indexed_ != 0) entries_.clear();
  units_indexed_ = 0;
  ++generation_;
}

abi::Hash Registry::id_of(const abi::Unit& unit) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::find_if(units_.lower_bound(unit.hash), units_.end(),
                                  [&](const auto& entry) { return entry.second == &unit; });
  return found != units_.end() ? found->first : unit.hash;
}

const abi::Unit* Registry::unit(abi::Hash id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = units_.find(id);
  return found != units_.end() ? found->second : nullptr;
}

abi::Address Registry::address_of(const abi::SymbolId& symbol) const {
  if (!symbol.name.empty()) return reinterpret_cast<abi::Address>(dlsym(RTLD_DEFAULT, symbol.name.c_str()));
  const abi::Unit* owner = unit(symbol.unit);
  return owner != nullptr && symbol.index < owner->symbol_count ? owner->addresses[symbol.index] : 0;
}

std::optional<Registry::Entry> Registry::entry_at(abi::Address address) const {
  const std::scoped_lock lock(mutex_);
  for (; units_indexed_ < order_.size(); ++units_indexed_) {
    const abi::Hash id = order_[units_indexed_];
    const abi::Unit& unit = *units_.at(id);
    for (std::uint32_t index = 0; index < unit.symbol_count; ++index) {
      const Entry entry{id, index, unit.kinds[index]};
      Entry& best = entries_.try_emplace(unit.addresses[index], entry).first->second;
      if (entry.kind < best.kind) best = entry;
    }
  }
  const auto found = entries_.find(address);
  return address != 0 && found != entries_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<abi::SymbolId> Registry::definition_at(abi::Address address) const {
  const std::optional<Entry> entry = entry_at(address);
  if (!entry || entry->kind > abi::SymbolKind::exported) return std::nullopt;
  return abi::SymbolId{entry->unit, entry->index, {}};
}

std::optional<abi::SymbolId> Registry::symbol_at(abi::Address address) const {
  if (const std::optional<Entry> entry = entry_at(address))
    return abi::SymbolId{entry->unit, entry->index, {}};
  Dl_info found{};
  if (dladdr(reinterpret_cast<void*>(address), &found) == 0 || found.dli_sname == nullptr)
    return std::nullopt;
  abi::SymbolId by_name{{}, 0, found.dli_sname};
  return address_of(by_name) == address ? std::optional(std::move(by_name)) : std::nullopt;
}

bool Registry::read(abi::Address address, void* to, std::size_t size) const {
  return PageReader().read(address, to, size);
}

std::string describe_function(abi::Address address) {
  Dl_info found{};
  if (dladdr(reinterpret_cast<void*>(address), &found) == 0)
    return fmt::format("the function at {:#x}", address);
  return found.dli_sname != nullptr ? found.dli_sname : fmt::format("a function in {}", found.dli_fname);
}

}  // namespace ferry::runtime

void ferry_register_unit(const ferry::abi::Unit* unit) {
  const ferry::runtime::InsideRuntime inside;
  ferry::runtime::Registry::instance().add(*unit);
}

void ferry_unregister_unit(const ferry::abi::Unit* unit) {
  const ferry::runtime::InsideRuntime inside;
  ferry::runtime::Registry::instance().remove(*unit);
}
