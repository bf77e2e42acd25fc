#include "runtime/code/registry.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/process/loaded_objects.hpp"
#include "base/threads/entry.hpp"
#include "runtime/memory/page_reader.hpp"

namespace ferry::runtime {
namespace {

using abi::SymbolFacts;
using abi::SymbolKind;

/// Whether `use` can be another name for the definition. A marker such as __start_section merely has the
/// address of a variable, and a constant can always be read from memory.
bool may_be_alias(const SymbolFacts& use, const SymbolFacts& definition) {
  if (((use.flags | definition.flags) & SymbolFacts::function) != 0)
    return (use.flags & definition.flags & SymbolFacts::function) != 0;
  return (definition.flags & SymbolFacts::constant) == 0 && use.size != 0 && use.size == definition.size;
}

/// Keeps the order of equals. With libstdc++ 12, std::stable_sort draws a deprecation warning from Clang.
template <class Entry>
std::vector<Entry> sorted_by_address(const std::vector<Entry>& entries) {
  std::vector<std::pair<abi::Address, std::size_t>> keys;
  keys.reserve(entries.size());
  for (const Entry& entry : entries) keys.emplace_back(entry.address, keys.size());
  std::ranges::sort(keys);
  std::vector<Entry> sorted;
  sorted.reserve(entries.size());
  for (const auto& key : keys) sorted.push_back(entries[key.second]);
  return sorted;
}

}  // namespace

const SymbolFacts* facts_in(const abi::Unit& unit, std::uint32_t index) {
  return unit.format >= 2 && unit.facts != nullptr ? &unit.facts[index] : nullptr;
}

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
  const std::uint32_t index = symbol.index & ~abi::callers_copy;
  if (owner == nullptr || index >= owner->symbol_count) return 0;
  if (index == symbol.index) return owner->addresses[index];
  return reinterpret_cast<abi::Address>(
      reinterpret_cast<abi::ThreadAccessor>(owner->addresses[index])(false));
}

const SymbolFacts* Registry::facts_of(const abi::SymbolId& symbol) const {
  const abi::Unit* owner = symbol.name.empty() ? unit(symbol.unit) : nullptr;
  return owner != nullptr ? facts_in(*owner, symbol.index & ~abi::callers_copy) : nullptr;
}

void Registry::for_each_unit(const std::function<void(const abi::Unit&)>& visit) const {
  const std::scoped_lock lock(mutex_);
  for (const abi::Hash id : order_) visit(*units_.at(id));
}

bool Registry::initialise(const abi::SymbolId& symbol) const {
  const SymbolFacts* facts = facts_of(symbol);
  if (facts == nullptr || (facts->flags & SymbolFacts::initialises) == 0) return false;
  const auto accessor =
      reinterpret_cast<abi::ThreadAccessor>(address_of({symbol.unit, symbol.index & ~abi::callers_copy, {}}));
  if (*static_cast<const char*>(accessor(false)) != 0) return false;
  accessor(true);
  return true;
}

bool Registry::holds(const abi::Link& link) const {
  const abi::Address address = address_of(link.use);
  if (link.definition == abi::nowhere()) return address == 0 && unit(link.use.unit) != nullptr;
  if (address == 0) return false;
  if ((link.use.index & abi::callers_copy) != 0) return address == address_of(*link.definition);
  const std::optional<abi::SymbolId> found = definition_of(link.use);
  // A kernel from `ferry build` knows an exported name only by the body that follows it.
  const bool is_own_body = found == link.use &&
                           unit(link.use.unit)->kinds[link.use.index] == SymbolKind::exported &&
                           link.definition == abi::SymbolId{link.use.unit, link.use.index + 1, {}};
  return is_own_body || found == link.definition;
}

std::vector<Registry::Entry> Registry::entries_at(abi::Address address) const {
  const std::scoped_lock lock(mutex_);
  if (units_indexed_ < order_.size()) {
    for (; units_indexed_ < order_.size(); ++units_indexed_) {
      const abi::Hash id = order_[units_indexed_];
      const abi::Unit& unit = *units_.at(id);
      for (std::uint32_t index = 0; index < unit.symbol_count; ++index) {
        if (unit.addresses[index] != 0) entries_.push_back({unit.addresses[index], id, &unit, index});
      }
    }
    entries_ = sorted_by_address(entries_);
  }
  const auto found = std::ranges::equal_range(entries_, address, {}, &Entry::address);
  return {found.begin(), found.end()};
}

std::vector<Registry::Entry> Registry::definitions_at(abi::Address address) const {
  std::vector<Entry> entries = entries_at(address);
  std::erase_if(entries, [](const Entry& entry) { return entry.kind() > SymbolKind::exported; });
  if (entries.empty()) return entries;
  const link_map* holder = object_at(address);
  const auto home_of = [](const Entry& entry) {
    return object_at(reinterpret_cast<abi::Address>(entry.unit));
  };
  const auto is_at_home = [&](const Entry& entry) {
    // A stand-in's unit is in no object.
    return entry.kind() == SymbolKind::definition && (home_of(entry) == holder || home_of(entry) == nullptr);
  };
  const bool any_at_home = std::ranges::any_of(entries, is_at_home);
  std::erase_if(entries, [&](const Entry& entry) {
    if (any_at_home) return !is_at_home(entry);
    return home_of(entry) == holder || home_of(entry) == nullptr ||
           !stands_for_own(address, *home_of(entry),
                           /*may_be_inline=*/entry.kind() == SymbolKind::definition);
  });
  return entries;
}

std::optional<abi::SymbolId> Registry::definition_at(abi::Address address) const {
  const std::vector<Entry> found = definitions_at(address);
  if (found.empty()) return std::nullopt;
  // A pointer does not say which of several folded functions is meant, so the most tolerant one serves.
  const auto tolerant = std::ranges::find_if(found, [](const Entry& entry) {
    const SymbolFacts* facts = facts_in(*entry.unit, entry.index);
    return facts == nullptr || (facts->flags & SymbolFacts::plain) != 0;
  });
  return (tolerant != found.end() ? *tolerant : found.front()).symbol();
}

std::optional<abi::SymbolId> Registry::definition_of(const abi::SymbolId& use) const {
  const SymbolFacts* wanted = facts_of(use);
  std::optional<abi::SymbolId> alias;
  for (const Entry& entry : definitions_at(address_of(use))) {
    const SymbolFacts* facts = facts_in(*entry.unit, entry.index);
    const bool is_known = wanted != nullptr && facts != nullptr;
    if (is_known && facts->name == wanted->name) return entry.symbol();
    if (!alias && (!is_known || may_be_alias(*wanted, *facts))) alias = entry.symbol();
  }
  return alias;
}

std::optional<abi::SymbolId> Registry::symbol_at(abi::Address address) const {
  if (std::optional<abi::SymbolId> definition = definition_at(address)) return definition;
  if (const std::vector<Entry> entries = entries_at(address); !entries.empty())
    return entries.front().symbol();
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
