#include "frontend/lua/model/world.hpp"

#include <utility>

namespace ferry::lua {
namespace {

constexpr int largest_fixed_array = 20'000;  // bytes
constexpr int rounds_before_extrapolating = 2;

}  // namespace

int Object::field_offset(int field) const {
  return static_cast<int>(std::distance(fields.begin(), fields.find(field)) * sizeof(Slot));
}

Layout::Layout(const Object& object) : size(static_cast<int>(object.fields.size() * sizeof(Slot))) {
  const bool only_numbers = std::ranges::all_of(object.elements.type.tags(),
                                                [](Tag tag) { return tag == nil_tag || tag == number_tag; });
  stride = only_numbers ? sizeof(double) : sizeof(Slot);
  const std::optional<Range>& range = object.indices.type.range();
  const bool fixed = !object.is_shared() && range && range->within({0, largest_fixed_array / stride});
  if (!object.keys.type.empty() || (!fixed && !object.indices.type.empty())) {
    store_offset = size;
    size += sizeof(Store);
  }
  if (fixed) {
    array_offset = size;
    capacity = static_cast<int>(range->high) + 1;
    size += capacity * stride;
  }
}

World::World() {
  for (Kind kind : {Kind::nil, Kind::boolean, Kind::boolean, Kind::number, Kind::string}) add({kind});
}

Tag World::add(Object object) {
  objects_.push_back(std::move(object));
  return end() - 1;
}

Tag World::string(const std::string& text) { return named(Kind::string, text); }

Tag World::named(Kind kind, const std::string& name, const CType* ctype) {
  const auto [entry, added] = named_.try_emplace({kind, name, ctype});
  if (added) entry->second = add({.kind = kind, .name = name, .ctype = ctype});
  return entry->second;
}

std::string World::type_name(Tag tag) {
  switch (const Object& object = (*this)[tag]; object.kind) {
    case Kind::nil: return "nil";
    case Kind::boolean: return "boolean";
    case Kind::number: return "number";
    case Kind::string: return "string";
    case Kind::table: return "table";
    case Kind::closure:
    case Kind::builtin: return "function";
    case Kind::cdata:
    case Kind::ctype: return "cdata";
    case Kind::foreign: return object.name;
    default: return "userdata";
  }
}

void World::start_round() {
  ++round_;
  changed_ = false;
}

void World::learn(Fact& fact, const Type& type) {
  const std::optional<Range> before = fact.type.range();
  if (!fact.type.add(type)) return;
  changed_ = true;
  if (fact.type.range() == before) return;
  if (std::exchange(fact.last_round, round_) != round_) ++fact.rounds;
  if (before && fact.rounds > rounds_before_extrapolating) fact.type.extrapolate(*before);
}

}  // namespace ferry::lua
