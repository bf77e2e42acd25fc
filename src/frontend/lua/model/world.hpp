// Everything that a tag can stand for, with what inference has learnt about it.
//
// One tag covers all tables or closures that one instruction makes in one calling context, or some live
// objects of like shape. A fact covers an object's whole life: what holds only at one moment, such as that
// a field is no longer nil, is left for LLVM to find.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "frontend/lua/live/ctypes.hpp"
#include "frontend/lua/model/types.hpp"

namespace ferry::lua {

enum class Kind {
  nil,
  boolean,
  number,
  string,
  table,
  closure,
  builtin,
  cell,  // holds a variable that closures share
  cdata,
  ctype,
  library,  // such as ffi.C
  foreign,  // a userdata or a coroutine, which can only be passed on
};

/// The field that holds a table's metatable.
constexpr int metatable_field = nil_tag;

struct Object {
  Kind kind;
  std::string name;  // a string's text, a built-in's name, or a foreign value's type
  const Prototype* prototype = nullptr;
  const CType* ctype = nullptr;

  /// A table's are under the tags of their names, and a closure's under their numbers.
  std::map<int, Fact> fields;
  Fact indices;   // the number keys that may be in use
  Fact elements;  // the values under them
  Fact keys;      // keys that are neither numbers nor fields
  Fact values;    // the values under them

  /// The live objects that it stands for. There are none if items make it.
  std::vector<Live> members;
  bool written = false;  // items store into its members' elements

  bool is_shared() const { return !members.empty(); }
  /// The tag then says which object it is, and values carry no address.
  bool is_sole() const { return members.size() == 1 && kind != Kind::cdata; }
  int field_offset(int field) const;
};

/// Where the parts of a table or a closure lie.
struct Layout {
  int stride = 0;         // of elements
  int store_offset = -1;  // -1 if there is no Store
  int array_offset = -1;  // -1 if elements, if any, are in the Store
  int capacity = 0;       // of the array at `array_offset`
  int size = 0;

  explicit Layout(const Object& object);
  bool has_store() const { return store_offset >= 0; }
  bool is_fixed() const { return array_offset >= 0; }
  auto operator<=>(const Layout&) const = default;
};

class World {
 public:
  World();

  Object& operator[](Tag tag) { return objects_[tag - nil_tag]; }
  Tag end() const { return static_cast<Tag>(objects_.size()) + nil_tag; }

  Tag add(Object object);
  Tag string(const std::string& text);
  /// The one tag of a built-in, a C type or the like.
  Tag named(Kind kind, const std::string& name, const CType* ctype = nullptr);
  bool is_constant_string(Tag tag) { return tag != text_tag && (*this)[tag].kind == Kind::string; }
  /// As `type` gives it.
  std::string type_name(Tag tag);

  void start_round();
  void note_change() { changed_ = true; }
  bool changed() const { return changed_; }
  void learn(Fact& fact, const Type& type);

 private:
  std::deque<Object> objects_;
  std::map<std::tuple<Kind, std::string, const CType*>, Tag> named_;
  int round_ = 0;
  bool changed_ = false;
};

}  // namespace ferry::lua
