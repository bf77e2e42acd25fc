#include "frontend/lua/model/snapshot.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <lua.hpp>

namespace ferry::lua {
namespace {

// These bound the number of tags, and so the size of the code, however much data there is.
constexpr int most_sole_of_a_shape = 12;
constexpr std::size_t most_sole_shapes = 400;
constexpr std::size_t most_classes = 1000;
constexpr std::size_t most_groups = 48;
constexpr std::size_t most_named = 32;  // strings, in one field or one table, that become constants
constexpr int longest_known_length = 64;

}  // namespace

Type Snapshot::discover(const Live& value, bool alone) {
  switch (value.type()) {
    case LUA_TNIL: return Type(nil_tag);
    case LUA_TBOOLEAN: return Type(std::get<bool>(value.literal()) ? true_tag : false_tag);
    case LUA_TNUMBER:
      return Type::number(frozen ? Range::between(value.number(), value.number()) : std::nullopt);
    case LUA_TSTRING: return Type(world.string(value.string()));
    default: break;
  }
  if (const auto known = types_.find(value.identity()); known != types_.end()) return known->second;
  Type type(classify(value, alone));
  if (value.type() == LUA_TTABLE) {
    const auto has = [&](std::int64_t index) {
      return !state.raw_get(value, Live(static_cast<double>(index))).is_nil();
    };
    Range run{has(0) ? 0 : 1, 0};
    while (has(run.high + 1)) ++run.high;
    type = type.with_filled(run);
  }
  return types_[value.identity()] = type;
}

std::optional<Tag> Snapshot::known_tag(const Live& value) const {
  const auto known = types_.find(value.identity());
  return known == types_.end() ? std::nullopt : std::optional(known->second.tags().front());
}

int Snapshot::root(const Live& value) {
  auto found = std::ranges::find(roots_, value.identity(), &Live::identity);
  if (found == roots_.end()) found = roots_.insert(found, value);
  return static_cast<int>(found - roots_.begin());
}

Tag Snapshot::classify(const Live& value, bool alone) {
  if (value.type() == LUA_TTABLE) return enrol(value, {Kind::table}, shape_of(value), alone);
  if (value.type() == LUA_TFUNCTION) return classify_function(value, alone);
  const auto holds = [&](const char* question) {
    return state.inspect(question, {value}).first().literal() == Literal(true);
  };
  Tag tag = 0;
  if (value.type() == cdata_type) {
    tag = world.named(holds("is_ctype") ? Kind::ctype : Kind::cdata, "", ctypes.of(value));
    if (world[tag].kind == Kind::ctype) return tag;
  } else if (holds("is_library")) {
    tag = world.add({Kind::library});
  } else {
    tag = world.named(Kind::foreign, lua_typename(state.get(), value.type()));
  }
  world[tag].members.push_back(value);
  return tag;
}

Tag Snapshot::classify_function(const Live& function, bool alone) {
  if (const std::string name = state.builtin_name(function); !name.empty())
    return world.named(Kind::builtin, name);
  const Prototype* prototype = state.prototype(function);
  if (!prototype) return world.add({Kind::builtin});
  return enrol(function, {.kind = Kind::closure, .prototype = prototype},
               fmt::format("{}", fmt::ptr(prototype)), alone);
}

Tag Snapshot::enrol(const Live& value, Object blank, const std::string& shape, bool alone) {
  Tag tag = 0;
  if (classes_.contains(value.identity())) {
    tag = world.add(std::move(blank));
  } else if (alone && sole_counts_.size() < most_sole_shapes && sole_counts_[shape] < most_sole_of_a_shape) {
    ++sole_counts_[shape];
    tag = world.add(std::move(blank));
  } else {
    const bool overflows =
        blank.kind == Kind::table && groups_.size() >= most_groups && !groups_.contains(shape);
    const auto [group, added] = groups_.try_emplace(overflows ? shape.substr(0, 1) : shape);
    if (added) group->second = world.add(std::move(blank));
    tag = group->second;
  }
  world[tag].members.push_back(value);
  progress_[tag].shape = shape;
  world.note_change();
  return tag;
}

/// The first letter says whether all elements are numbers.
std::string Snapshot::shape_of(const Live& table) {
  bool only_numbers = true;
  std::set<std::string> fields;
  for (const auto& [key, value] : state.entries(table)) {
    if (key.type() == LUA_TNUMBER) only_numbers &= value.type() == LUA_TNUMBER;
    if (key.type() == LUA_TSTRING) fields.insert(fmt::format("{}={}", key.string(), value.type()));
  }
  return fmt::format("{}{} {}", only_numbers ? 'n' : 'v', state.metatable(table).identity(), fields);
}

Type Snapshot::one_of_many(const Live& value, bool many) {
  if (many && value.type() == LUA_TSTRING) return Type(text_tag);
  if (value.type() == LUA_TNUMBER) return Type(number_tag);
  return discover(value, value.type() == LUA_TFUNCTION);
}

Live Snapshot::field_of(const Object& object, const Live& member, int field) const {
  if (object.kind == Kind::closure) return state.upvalue(member, field);
  return field == metatable_field ? state.metatable(member) : state.raw_get(member, Live(world[field].name));
}

/// Metatables look alike, and so do many classes. Grouped, each method could be any class's.
void Snapshot::admit_as_class(const Live& value, int field) {
  if (value.type() != LUA_TTABLE || known_tag(value) || classes_.size() == most_classes ||
      (field != metatable_field && world[field].name != "__index"))
    return;
  classes_.insert(value.identity());
}

void Snapshot::read_field(Tag tag, int field) {
  Object& object = world[tag];
  if (!object.is_shared()) return;
  Progress& progress = progress_[tag];
  for (std::size_t& done = progress.fields[field]; done < object.members.size(); ++done) {
    const Live value = field_of(object, object.members[done], field);
    Fact& fact = object.fields[field];
    // A list or a tree is one group, whereas a class or a table of globals is worth telling apart.
    const bool links = value.type() == LUA_TTABLE && !known_tag(value) && shape_of(value) == progress.shape;
    if (object.is_sole() && object.kind == Kind::table && !links) admit_as_class(value, field);
    const bool alone = field == metatable_field || (object.is_sole() && !links);
    world.learn(fact, alone ? discover(value) : one_of_many(value, fact.type.tags().size() >= most_named));
  }
}

void Snapshot::read_elements(Tag tag) {
  Object& object = world[tag];
  if (!object.is_shared()) return;
  for (std::size_t& done = progress_[tag].elements; done < object.members.size(); ++done) {
    Type found;
    for (const auto& [key, value] : state.entries(object.members[done])) {
      if (key.type() != LUA_TNUMBER || (value.type() == LUA_TNUMBER && found.has(number_tag))) continue;
      found.add(one_of_many(value, found.tags().size() + object.elements.type.tags().size() >= most_named));
    }
    if (!found.empty()) world.learn(object.indices, Type(number_tag));
    world.learn(object.elements, found);
  }
}

void Snapshot::read_keys(Tag tag) {
  Object& object = world[tag];
  if (!object.is_shared()) return;
  for (std::size_t& done = progress_[tag].keys; done < object.members.size(); ++done) {
    auto entries = state.entries(object.members[done]);
    std::erase_if(entries, [](const auto& entry) { return entry.first.type() == LUA_TNUMBER; });
    // LuaJIT's order changes from run to run, which would change the code.
    std::ranges::sort(entries, {}, [](const auto& entry) -> const Literal& { return entry.first.literal(); });
    const bool many = entries.size() > most_named || object.fields.size() > 2 * most_named;
    for (const auto& [key, value] : entries) {
      if (key.type() == LUA_TSTRING && !many) {
        object.fields.try_emplace(world.string(key.string()));
      } else {
        world.learn(object.keys, one_of_many(key, true));
        world.learn(object.values, one_of_many(value, many));
      }
    }
  }
  for (const auto& [field, fact] : object.fields) read_field(tag, field);
}

Range Snapshot::length(Tag tag) {
  Range range{INT32_MAX, 0};
  for (const Live& member : world[tag].members) {
    const std::int64_t length = state.length(member);
    if (length > longest_known_length && !frozen) return {0, first_node_position};
    range = {std::min(range.low, length), std::max(range.high, length)};
  }
  return range;
}

}  // namespace ferry::lua
