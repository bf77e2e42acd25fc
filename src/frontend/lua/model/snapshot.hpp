// Gives tags to the live objects that a function reaches, as inference asks for them. So only what the
// function can read is ever looked at, and never the whole of _G.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "frontend/lua/model/world.hpp"

namespace ferry::lua {

class Snapshot {
 public:
  /// A `frozen` state runs no more Lua, so its numbers may become constants.
  Snapshot(State& state, World& world, bool frozen)
      : state(state), world(world), ctypes(state), frozen(frozen) {}

  State& state;
  World& world;
  CTypes ctypes;
  const bool frozen;

  /// `alone` asks for a tag that is this object's own, which is worthwhile unless it is one of many.
  Type discover(const Live& value, bool alone = true);
  /// Nothing for an object that has not been discovered.
  std::optional<Tag> known_tag(const Live& value) const;
  /// Asks for the value to be listed in the image. Returns its place in the list.
  int root(const Live& value);
  const std::vector<Live>& roots() const { return roots_; }

  // Each brings some facts about a shared object up to date. For other objects they do nothing.
  void read_field(Tag tag, int field);
  void read_elements(Tag tag);
  /// Covers every key that is not a number.
  void read_keys(Tag tag);

  Live field_of(const Object& object, const Live& member, int field) const;
  /// Bounds the length of a shared table.
  Range length(Tag tag);

 private:
  struct Progress {
    std::map<int, std::size_t> fields;  // how many members have been read
    std::size_t elements = 0;
    std::size_t keys = 0;
    std::string shape;
  };

  Tag classify(const Live& value, bool alone);
  Tag classify_function(const Live& function, bool alone);
  void admit_as_class(const Live& value, int field);
  Tag enrol(const Live& value, Object blank, const std::string& shape, bool alone);
  std::string shape_of(const Live& table);
  Type one_of_many(const Live& value, bool many);

  std::unordered_map<const void*, Type> types_;
  std::map<std::string, int> sole_counts_;  // by shape
  std::map<std::string, Tag> groups_;       // by shape
  std::map<Tag, Progress> progress_;
  std::vector<Live> roots_;
  std::set<const void*> classes_;
};

}  // namespace ferry::lua
