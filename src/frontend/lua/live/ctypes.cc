#include "frontend/lua/live/ctypes.hpp"

namespace ferry::lua {
namespace {

// ffi.typeinfo gives entries of LuaJIT's type table, which lj_ctype.h describes.
enum class Class { number, record, pointer, array, nothing, enumeration, function, alias, attribute, field };
constexpr std::uint32_t boolean_flag = 0x08000000, floating_flag = 0x04000000, unsigned_flag = 0x00800000;
constexpr std::uint32_t vector_or_complex_flags = 0x0c000000, variable_length_flag = 0x00100000;
constexpr std::uint32_t reference_flag = 0x00800000, union_flag = 0x00800000, variadic_flag = 0x00800000;
constexpr std::uint32_t anonymous_member_attribute = 3;

}  // namespace

struct CTypes::Entry {
  std::uint32_t info;
  std::uint32_t size;
  int sibling;
  std::string name;

  Class kind() const { return static_cast<Class>(info >> 28); }
  int child() const { return static_cast<int>(info & 0xffff); }
  bool has(std::uint32_t flags) const { return (info & flags) != 0; }
  bool is_reference() const { return kind() == Class::pointer && has(reference_flag); }
};

CTypes::Entry CTypes::entry(int id) {
  const std::vector<Live> parts = state_.inspect("type_info", {Live(static_cast<double>(id))}).values;
  const auto word = [&](int i) { return parts[i].is_nil() ? 0 : static_cast<int>(parts[i].number()); };
  return {static_cast<std::uint32_t>(word(0)), static_cast<std::uint32_t>(word(1)), word(2),
          parts[3].is_nil() ? "" : parts[3].string()};
}

int CTypes::id_of(const Live& value) {
  const Live id = state_.inspect("type_id", {value}).first();
  return id.is_nil() ? 0 : static_cast<int>(id.number());
}

const CType* CTypes::declared(const std::string& declaration) {
  const auto [known, added] = by_declaration_.try_emplace(declaration);
  if (const int id = added ? id_of(Live(declaration)) : 0) known->second = with_id(id);
  return known->second;
}

const CType* CTypes::of(const Live& cdata) {
  const int id = id_of(cdata);
  const Entry outer = entry(id);
  return with_id(outer.is_reference() ? outer.child() : id);
}

const void* CTypes::address(const Live& cdata) {
  const bool indirect = entry(id_of(cdata)).is_reference();
  return indirect ? *static_cast<const void* const*>(cdata.identity()) : cdata.identity();
}

const CType* CTypes::pointer_to(const CType* element) {
  const CType*& known = pointers_[element];
  if (!known)
    known = &types_.emplace_back(CType{.kind = CType::pointer, .size = sizeof(void*), .element = element});
  return known;
}

void CTypes::read_members(CType& type, int first) {
  for (int id = first; id != 0;) {
    const Entry member = entry(id);
    if (member.kind() == Class::field) {
      const CType* member_type = with_id(member.child());
      type.members.push_back({member.name, member.size, member_type});
      if (member_type->variable_length) type.element = member_type->element;
    } else if (member.kind() != Class::attribute) {
      type.members.push_back({member.name, 0, &types_.emplace_back()});  // a bit-field or a constant
    } else if ((member.info >> 16 & 0xff) == anonymous_member_attribute) {
      for (CType::Member inner : with_id(member.child())->members) {
        inner.offset += member.size;
        type.members.push_back(inner);
      }
    }
    id = member.sibling;
  }
}

const CType* CTypes::with_id(int id) {
  if (const auto known = by_id_.find(id); known != by_id_.end()) return known->second;
  const Entry source = entry(id);
  const Class kind = source.kind();
  if (kind == Class::alias || kind == Class::attribute || kind == Class::enumeration) {
    return by_id_[id] = with_id(source.child());
  }
  if (kind == Class::pointer && !source.is_reference())
    return by_id_[id] = pointer_to(with_id(source.child()));

  CType& type = types_.emplace_back(CType{.id = id, .size = source.size});
  by_id_[id] = &type;
  if (kind == Class::nothing) {
    type.kind = CType::nothing;
  } else if (kind == Class::number && source.size <= sizeof(double)) {
    type.kind = source.has(boolean_flag)    ? CType::boolean
                : source.has(floating_flag) ? CType::floating
                                            : CType::integer;
    type.is_unsigned = source.has(unsigned_flag);
  } else if (kind == Class::array && !source.has(vector_or_complex_flags)) {
    type.kind = CType::array;
    type.variable_length = source.has(variable_length_flag);
    type.element = with_id(source.child());
  } else if (kind == Class::record) {
    type.kind = CType::record;
    type.is_union = source.has(union_flag);
    type.variable_length = source.has(variable_length_flag);
    read_members(type, source.sibling);
  } else if (kind == Class::function && !source.has(variadic_flag)) {
    type.kind = CType::function;
    type.name = source.name;
    type.element = with_id(source.child());
    read_members(type, source.sibling);
  }
  return &type;
}

}  // namespace ferry::lua
