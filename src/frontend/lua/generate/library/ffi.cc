#include "frontend/lua/generate/builtins.hpp"
#include "frontend/lua/generate/cdata.hpp"

namespace ferry::lua {
namespace {

using TypedBuiltin = Values (*)(Emitter&, const CType&, const Value& named_by, const Values& rest);

/// For a function whose first argument names a C type.
Builtin with_type(TypedBuiltin function) {
  return [function](Emitter& e, const Values& arguments) {
    return e.each_tag(e.first(arguments), [&](const Value& name) -> Values {
      if (name.type.is(text_tag)) {
        return e.give_up(
            "a computed string names a C type; use a constant, such as \"double[?]\" with a length");
      }
      const Object& object = e.sample(name);
      const CType* type =
          object.kind == Kind::string ? e.snapshot.ctypes.declared(object.name) : object.ctype;
      return type ? function(e, *type, name, e.drop(arguments, 1)) : e.raise("a C type was expected");
    });
  };
}

Values size_of(Emitter& e, const CType& type, const Value& named_by, const Values& rest) {
  if (!type.variable_length)
    return type.size > INT32_MAX ? e.nil() : e.literal(static_cast<double>(type.size));
  if (e.sample(named_by).kind == Kind::cdata) return e.number(named_by.number);
  return e.whole(variable_size(e, type, e.first(rest)), {0, Range::limit});
}

Values is_type(Emitter& e, const CType& type, const Value&, const Values& rest) {
  const auto matches = [&](Tag tag) {
    const CType* actual = e.world[tag].ctype;
    if (!actual) return false;
    if (type.is_arithmetic())
      return actual->kind == type.kind && actual->size == type.size &&
             actual->is_unsigned == type.is_unsigned;
    return actual == &type ||
           (type.kind == CType::record && actual->kind == CType::pointer && actual->element == &type);
  };
  return e.dispatch(e.first(rest), matches, [&](const Value& group) -> Values {
    return e.literal(matches(group.type.tags().front()));
  });
}

llvm::Value* pointer_argument(Emitter& e, const Value& argument) {
  return convert(e, *e.snapshot.ctypes.declared("void*"), argument).object;
}

Values copy(Emitter& e, const Values& arguments) {
  llvm::Value* target = pointer_argument(e, e.first(arguments));
  llvm::Value* source = pointer_argument(e, e.at(arguments, 1));
  e.ir.CreateMemMove(target, llvm::Align(1), source, llvm::Align(1),
                     to_integer64(e, e.at(arguments, 2), true));
  return {};
}

Values fill(Emitter& e, const Values& arguments) {
  llvm::Value* target = pointer_argument(e, e.first(arguments));
  llvm::Value* size = to_integer64(e, e.at(arguments, 1), true);
  llvm::Value* byte = to_integer64(e, or_default(e, e.at(arguments, 2), e.literal(0.0)), false);
  e.ir.CreateMemSet(target, e.ir.CreateTrunc(byte, e.ir.getInt8Ty()), size, llvm::Align(1));
  return {};
}

}  // namespace

Builtins ffi_library() {
  return {
      {"ffi.cast", with_type([](Emitter& e, const CType& type, const Value&, const Values& rest) -> Values {
         return convert(e, type, e.first(rest), true);
       })},
      {"ffi.copy", copy},
      {"ffi.fill", fill},
      {"ffi.istype", with_type(is_type)},
      {"ffi.new", with_type([](Emitter& e, const CType& type, const Value&, const Values& rest) -> Values {
         return construct(e, type, rest);
       })},
      {"ffi.sizeof", with_type(size_of)},
      {"ffi.typeof", with_type([](Emitter& e, const CType& type, const Value&, const Values&) -> Values {
         return e.constant(e.world.named(Kind::ctype, "", &type));
       })},
  };
}

}  // namespace ferry::lua
