// The C types that a state's FFI knows, without their typedefs and qualifiers.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "frontend/lua/live/state.hpp"

namespace ferry::lua {

struct CType {
  enum Kind { nothing, boolean, integer, floating, pointer, array, record, function, unsupported };

  struct Member {
    std::string name;
    std::uint32_t offset;
    const CType* type;
  };

  Kind kind = unsupported;
  int id = 0;              // LuaJIT's, or 0 for a type that ferry derived
  std::uint32_t size = 0;  // without the part of variable length
  bool is_unsigned = false;
  bool is_union = false;
  bool variable_length = false;
  std::string name;                // of a function
  const CType* element = nullptr;  // what it points to, holds or returns
  std::vector<Member> members;     // fields or parameters

  bool is_arithmetic() const { return kind == boolean || kind == integer || kind == floating; }
  bool is_integer64() const { return kind == integer && size == sizeof(std::int64_t); }
  bool is_aggregate() const { return kind == array || kind == record; }
  bool is_indexable() const { return kind == array || kind == pointer; }
};

class CTypes {
 public:
  explicit CTypes(State& state) : state_(state) {}

  /// Null if the declaration is not a type.
  const CType* declared(const std::string& declaration);
  /// The type of a cdata value, or the type that a ctype names. A reference gives what it refers to.
  const CType* of(const Live& cdata);
  const CType* pointer_to(const CType* element);
  const CType* integer64(bool is_unsigned) { return declared(is_unsigned ? "uint64_t" : "int64_t"); }
  /// Where the C object of a cdata value lies.
  const void* address(const Live& cdata);

 private:
  struct Entry;

  Entry entry(int id);
  int id_of(const Live& value);
  const CType* with_id(int id);
  void read_members(CType& type, int first);

  State& state_;
  std::deque<CType> types_;
  std::map<int, const CType*> by_id_;
  std::map<std::string, const CType*> by_declaration_;
  std::map<const CType*, const CType*> pointers_;
};

}  // namespace ferry::lua
