#include "frontend/lua/generate/cdata.hpp"

#include <dlfcn.h>

#include <llvm/IR/Module.h>

#include "frontend/lua/generate/builtins.hpp"
#include "frontend/lua/generate/calls.hpp"
#include "frontend/lua/generate/strings.hpp"
#include "frontend/lua/generate/tables.hpp"

namespace ferry::lua {
namespace {

struct Place {
  const CType* type;
  llvm::Value* address;
};

Value load(Emitter& e, const Place& place) {
  if (is_scalar(*place.type))
    return to_lua(e, *place.type, e.load(scalar_type(e, *place.type), place.address));
  if (!place.type->is_aggregate()) return e.first(e.refuse(unsupported_type));
  if (place.type->variable_length)
    return box(e, *e.snapshot.ctypes.pointer_to(place.type->element), place.address);
  return box(e, *place.type, place.address);
}

llvm::Value* element_address(Emitter& e, const CType& element, llvm::Value* base, llvm::Value* index) {
  return e.ir.CreateGEP(llvm::ArrayType::get(e.ir.getInt8Ty(), element.size), base, index);
}

void store(Emitter& e, const Place& place, const Value& value, llvm::Value* count = nullptr);

/// The array has been cleared. A single initialiser fills one of fixed size.
void fill_array_from(Emitter& e, const Place& place, const Value& table, llvm::Value* count) {
  auto& ir = e.ir;
  const CType& element = *place.type->element;
  const auto entry = [&](llvm::Value* index) { return raw_get(e, table, e.whole(index, {0, INT32_MAX})); };
  llvm::Value* first = ir.CreateZExt(e.is(entry(ir.getInt64(0)), nil_tag), ir.getInt64Ty());
  llvm::Value* single =
      place.type->variable_length ? ir.getFalse() : e.is(entry(ir.CreateAdd(first, ir.getInt64(1))), nil_tag);
  Merge done(e);
  e.repeat(count, [&](llvm::Value* index) {
    const auto put = [&](const Value& value) {
      store(e, {&element, element_address(e, element, place.address, index)}, value);
      return Values();
    };
    e.unless_nil(entry(ir.CreateSelect(single, first, ir.CreateAdd(first, index))), put,
                 [&] { return done.add({}), Values(); });
  });
  e.require(ir.CreateOr(single, e.is(entry(ir.CreateAdd(first, count)), nil_tag)), "too many initializers");
  done.add({});
  done.finish();
}

/// A table gives the fields in order, from index 0 or 1, or else by name.
void fill_record_from(Emitter& e, const Place& place, const Value& table) {
  const auto has = [&](double index) {
    return e.ir.CreateNot(e.is(raw_get(e, table, e.literal(index)), nil_tag));
  };
  const auto fill = [&](std::optional<double> index) {
    Merge done(e);
    for (const CType::Member& member : place.type->members) {
      const auto put = [&](const Value& value) {
        store(e, {member.type, e.offset(place.address, member.offset)}, value);
        if (place.type->is_union) done.add({});
        return Values();
      };
      const Value key = index ? e.literal((*index)++) : e.string(member.name);
      e.unless_nil(raw_get(e, table, key), put, [&] { return index ? done.add({}) : void(), Values(); });
    }
    done.add({});
    return done.finish();
  };
  e.branch(
      has(0), [&] { return fill(0); },
      [&] { return e.branch(has(1), [&] { return fill(1); }, [&] { return fill({}); }); });
}

bool initialises_whole(Emitter& e, const CType& type, const Value& value) {
  const CType* from = type_of(e, value);
  return e.sample(value).kind == Kind::table || from == &type ||
         (from && from->kind == CType::array && type.kind == CType::array && from->element == type.element &&
          from->size == type.size);
}

/// `count` is the length of a new array.
void store(Emitter& e, const Place& place, const Value& value, llvm::Value* count) {
  auto& ir = e.ir;
  const CType& type = *place.type;
  if (!type.is_aggregate()) {
    const Value converted = convert(e, type, value);
    if (e.reachable()) ir.CreateStore(unbox(e, type, converted), place.address);
    return;
  }
  each_sort(e, value, [&](const Value& source) -> Values {
    if (e.sample(source).kind == Kind::string)
      return e.refuse("a string initialises a C array; use string.byte");
    if (!initialises_whole(e, type, source))
      return e.raise("cannot convert the value to an array or a struct");
    if (e.sample(source).kind != Kind::table) {
      if (type.variable_length) return e.refuse("this copies a C object of variable length; use ffi.copy");
      ir.CreateMemMove(place.address, llvm::Align(1), source.object, llvm::Align(1), type.size);
      return {};
    }
    if (!type.variable_length) ir.CreateMemSet(place.address, ir.getInt8(0), type.size, llvm::Align(1));
    if (type.kind == CType::record) {
      fill_record_from(e, place, source);
    } else {
      fill_array_from(e, place, source,
                      count ? count : ir.getInt64(type.size / std::max(type.element->size, 1U)));
    }
    return {};
  });
}

void initialise(Emitter& e, const Place& place, const Values& values, llvm::Value* count) {
  auto& ir = e.ir;
  const CType& type = *place.type;
  const auto element = [&](llvm::Value* index) {
    return Place{type.element, element_address(e, *type.element, place.address, index)};
  };
  const auto in_order = [&](const Values& list) {
    for (std::size_t i = 0; i < list.items.size(); ++i) {
      e.when(i < list.least ? ir.getTrue() : ir.CreateICmpUGT(list.count, ir.getInt32(i)), [&] {
        const std::size_t fields = type.is_union ? 1 : type.members.size();
        e.require(
            type.kind == CType::array ? ir.CreateICmpUGT(count, ir.getInt64(i)) : ir.getInt1(i < fields),
            "too many initializers");
        if (!e.reachable()) return;
        store(e,
              type.kind == CType::array
                  ? element(ir.getInt64(i))
                  : Place{type.members[i].type, e.offset(place.address, type.members[i].offset)},
              list.items[i]);
      });
    }
    return Values();
  };
  const auto from_one = [&] {
    return each_sort(e, e.first(values), [&](const Value& only) -> Values {
      if (initialises_whole(e, type, only) ||
          (type.kind == CType::array && e.sample(only).kind == Kind::string)) {
        store(e, place, only, count);
      } else if (type.kind == CType::array) {
        e.repeat(count, [&](llvm::Value* index) { store(e, element(index), only); });
      } else {
        in_order(only);
      }
      return {};
    });
  };
  e.branch(values.least > 1 ? ir.getFalse() : ir.CreateICmpEQ(e.count(values), ir.getInt32(1)), from_one,
           [&] { return in_order(values); });
}

std::optional<Place> locate(Emitter& e, const Value& object, const Value& key) {
  const CType* type = type_of(e, object);
  if (!type) return std::nullopt;
  if (type->kind == CType::unsupported) e.refuse(unsupported_type);
  if (type->is_indexable() && is_numeric(e, key)) {
    llvm::Value* index = key.type.range() ? key.integer : to_integer64(e, key, false);
    return Place{type->element, element_address(e, *type->element, object.object, index)};
  }
  if (type->kind == CType::pointer) type = type->element;
  if (type->kind != CType::record || e.sample(key).kind != Kind::string) return std::nullopt;
  if (key.type.is(text_tag)) e.give_up("a computed string names a field of a C struct; use a constant");
  const auto member = std::ranges::find(type->members, e.sample(key).name, &CType::Member::name);
  if (member == type->members.end()) return std::nullopt;
  return Place{member->type, e.offset(object.object, member->offset)};
}

/// A function that the process exports is called by name, so that a device can use its own version.
llvm::Value* function_address(Emitter& e, const Value& callee, llvm::FunctionType* signature) {
  const Object& object = e.sample(callee);
  const std::string& name = object.ctype->name;
  const void* exported = name.empty() ? nullptr : dlsym(RTLD_DEFAULT, name.c_str());
  const bool by_name = exported && std::ranges::all_of(object.members, [&](const Live& member) {
                         return *static_cast<const void* const*>(member.identity()) == exported;
                       });
  return by_name ? e.module.getOrInsertFunction(name, signature).getCallee() : callee.object;
}

Values call_c(Emitter& e, const CType& type, const Value& callee, const Values& arguments) {
  const bool returns = type.element->kind != CType::nothing;
  if ((returns && !is_scalar(*type.element)) ||
      !std::ranges::all_of(type.members,
                           [](const CType::Member& member) { return is_scalar(*member.type); })) {
    return e.refuse("this passes a struct by value to or from a C function; pass a pointer");
  }
  e.require(e.ir.CreateICmpEQ(e.count(arguments), e.ir.getInt32(type.members.size())),
            "wrong number of arguments");
  std::vector<llvm::Value*> scalars;
  std::vector<llvm::Type*> parameters;
  for (const CType::Member& member : type.members) {
    llvm::Value* scalar = unbox(e, *member.type, convert(e, *member.type, e.at(arguments, scalars.size())));
    if (member.type->size < sizeof(int))
      scalar = e.ir.CreateIntCast(scalar, e.ir.getInt32Ty(), !member.type->is_unsigned);
    scalars.push_back(scalar);
    parameters.push_back(scalar->getType());
  }
  auto* signature =
      llvm::FunctionType::get(returns ? scalar_type(e, *type.element) : e.ir.getVoidTy(), parameters, false);
  llvm::Value* result = e.ir.CreateCall(signature, function_address(e, callee, signature), scalars);
  return returns ? to_lua(e, *type.element, result) : Values();
}

Value integer_arithmetic(Emitter& e, Arithmetic operation, const Value& left, const Value& right) {
  auto& ir = e.ir;
  const bool is_unsigned = is_unsigned64(e, left) || is_unsigned64(e, right);
  llvm::Value* a = to_integer64(e, left, is_unsigned);
  llvm::Value* b = to_integer64(e, right, is_unsigned);
  const auto run_time = [&](const char* name) {
    return e.run_time(name, ir.getInt64Ty(), {a, b, ir.getInt32(is_unsigned)});
  };
  switch (operation) {
    case Arithmetic::add: return integer64(e, ir.CreateAdd(a, b), is_unsigned);
    case Arithmetic::subtract: return integer64(e, ir.CreateSub(a, b), is_unsigned);
    case Arithmetic::multiply: return integer64(e, ir.CreateMul(a, b), is_unsigned);
    case Arithmetic::divide: return integer64(e, run_time("divide"), is_unsigned);
    case Arithmetic::modulo: return integer64(e, run_time("remainder"), is_unsigned);
    case Arithmetic::power: return integer64(e, run_time("power"), is_unsigned);
    default: return integer64(e, ir.CreateNeg(a), is_unsigned);
  }
}

}  // namespace

llvm::Value* variable_size(Emitter& e, const CType& type, const Value& count) {
  llvm::Value* elements = to_integer64(e, count, false);
  const std::uint32_t each = std::max(type.element->size, 1U);
  e.require(e.ir.CreateICmpULT(elements, e.ir.getInt64(INT32_MAX / each)),
            "size of C type is unknown or too large");
  return e.ir.CreateAdd(e.ir.CreateMul(elements, e.ir.getInt64(each)),
                        e.ir.getInt64(type.kind == CType::array ? 0 : type.size));
}

Value construct(Emitter& e, const CType& type, const Values& arguments) {
  auto& ir = e.ir;
  if (!type.is_aggregate()) {
    const Value zero = type.is_arithmetic() ? e.literal(0.0) : e.nil();
    return convert(e, type,
                   e.first(e.branch(
                       ir.CreateIsNull(e.count(arguments)), [&]() -> Values { return zero; },
                       [&] { return arguments; })));
  }
  if (!type.variable_length && type.size > INT32_MAX)
    return e.first(e.raise("size of C type is unknown or too large"));
  llvm::Value* size =
      type.variable_length ? variable_size(e, type, e.first(arguments)) : ir.getInt64(type.size);
  Value result = box(e, type, e.allocate(size));
  if (type.variable_length) result.number = ir.CreateSIToFP(size, ir.getDoubleTy());
  ir.CreateMemSet(result.object, ir.getInt8(0), size, llvm::Align(arena_alignment));
  llvm::Value* count = type.kind == CType::array
                           ? ir.CreateUDiv(size, ir.getInt64(std::max(type.element->size, 1U)))
                           : nullptr;
  initialise(e, {&type, result.object}, e.drop(arguments, type.variable_length ? 1 : 0), count);
  return result;
}

std::optional<Value> cdata_arithmetic(Emitter& e, Arithmetic operation, const Value& left,
                                      const Value& right) {
  auto& ir = e.ir;
  if (is_numeric(e, left) && is_numeric(e, right)) return integer_arithmetic(e, operation, left, right);
  const auto indexable = [&](const Value& value) {
    return type_of(e, value) && type_of(e, value)->is_indexable();
  };
  if (operation == Arithmetic::add && is_numeric(e, left) && indexable(right))
    return cdata_arithmetic(e, operation, right, left);
  if ((operation != Arithmetic::add && operation != Arithmetic::subtract) || !indexable(left))
    return std::nullopt;
  const CType& element = *type_of(e, left)->element;
  if (is_numeric(e, right)) {
    llvm::Value* steps = to_integer64(e, right, false);
    return box(
        e, *e.snapshot.ctypes.pointer_to(&element),
        element_address(e, element, left.object, operation == Arithmetic::add ? steps : ir.CreateNeg(steps)));
  }
  if (operation == Arithmetic::add || !indexable(right) || element.size == 0) return std::nullopt;
  llvm::Value* distance =
      ir.CreatePtrDiff(llvm::ArrayType::get(ir.getInt8Ty(), element.size), left.object, right.object);
  return e.number(ir.CreateSIToFP(distance, ir.getDoubleTy()));
}

std::optional<Value> compare_cdata(Emitter& e, Comparison comparison, const Value& left, const Value& right) {
  using enum llvm::CmpInst::Predicate;
  const auto test = [&](llvm::Value* a, llvm::Value* b, bool is_unsigned) {
    constexpr llvm::CmpInst::Predicate predicates[][3] = {{ICMP_EQ, ICMP_SLT, ICMP_SLE},
                                                          {ICMP_EQ, ICMP_ULT, ICMP_ULE}};
    return e.boolean(e.ir.CreateICmp(predicates[is_unsigned][static_cast<int>(comparison)], a, b));
  };
  if (is_numeric(e, left) && is_numeric(e, right)) {
    const bool is_unsigned = is_unsigned64(e, left) || is_unsigned64(e, right);
    llvm::Value* a = to_integer64(e, left, is_unsigned);
    return test(a, to_integer64(e, right, is_unsigned), is_unsigned);
  }
  const auto has_address = [&](const Value& value) { return value.type.is(nil_tag) || is_address(e, value); };
  if (!has_address(left) || !has_address(right)) return std::nullopt;
  const auto defers = [&](const Value& value) {
    return type_of(e, value) && type_of(e, value)->kind == CType::record &&
           (comparison != Comparison::equal || !metamethod(e, value, "__eq").type.is(nil_tag));
  };
  if (defers(left) || defers(right)) return std::nullopt;
  const CType& pointer = *e.snapshot.ctypes.declared("void*");
  return test(convert(e, pointer, left).object, convert(e, pointer, right).object, true);
}

std::optional<Value> index_cdata(Emitter& e, const Value& object, const Value& key) {
  if (e.sample(object).kind != Kind::library) {
    const std::optional<Place> place = locate(e, object, key);
    return place ? std::optional(load(e, *place)) : std::nullopt;
  }
  if (!e.world.is_constant_string(key.type.tags().front())) {
    return e.first(e.give_up("a computed key names a symbol of a C library; use a constant"));
  }
  const Live& library = e.sample(object).members.front();
  const CallResult symbol = e.snapshot.state.inspect("index", {library, Live(e.sample(key).name)});
  if (symbol.error) return e.first(e.raise("no such symbol is declared and defined"));
  const Live value = symbol.first();
  if (value.type() == cdata_type && e.snapshot.ctypes.of(value)->kind == CType::function)
    return e.live(value);
  if (e.snapshot.state.inspect("is_constant", {Live(e.sample(key).name)}).first().is_nil()) {
    return e.first(e.refuse("this reads a C library's variable; copy it to a local beforehand"));
  }
  return e.live(value);
}

bool assign_cdata(Emitter& e, const Value& object, const Value& key, const Value& value) {
  if (e.sample(object).kind == Kind::library)
    e.refuse("this sets a C library's variable, which all items share; use an FFI array");
  const std::optional<Place> place = locate(e, object, key);
  if (place) store(e, *place, value);
  return place.has_value();
}

std::optional<Values> call_cdata(Emitter& e, const Value& callee, const Values& arguments) {
  const Object& object = e.sample(callee);
  if (!object.ctype) return std::nullopt;
  if (object.kind == Kind::ctype) {
    return e.unless_nil(
        metamethod(e, callee, "__new"),
        [&](const Value& handler) { return call(e, handler, e.prepend({callee}, arguments)); },
        [&]() -> Values { return construct(e, *object.ctype, arguments); });
  }
  const CType& type = object.ctype->kind == CType::pointer ? *object.ctype->element : *object.ctype;
  if (type.kind == CType::unsupported) return e.refuse(unsupported_type);
  return type.kind == CType::function ? std::optional(call_c(e, type, callee, arguments)) : std::nullopt;
}

}  // namespace ferry::lua
