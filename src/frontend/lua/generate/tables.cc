#include "frontend/lua/generate/tables.hpp"

#include <fmt/format.h>

#include "frontend/lua/generate/strings.hpp"

namespace ferry::lua {
namespace {

/// Objects whose classes are equal can be reached by the same code.
Tag sharing_class(const Object& object, Tag tag) { return object.is_sole() ? tag : object.is_shared(); }

Type or_nil(Type type) {
  type.add(Type(nil_tag));
  return type;
}

Fact& add_field(Emitter& e, Tag tag, int field) {
  Object& object = e.world[tag];
  const auto [entry, added] = object.fields.try_emplace(field);
  if (added) e.world.note_change();
  if (added && !object.is_shared()) e.learn(entry->second, Type(nil_tag));
  return entry->second;
}

/// Emits `action` for each group of holders that keep the field in one place, which is null if they lack it.
Values each_field_place(Emitter& e, const Value& holder, int field,
                        llvm::function_ref<Values(const Value&, llvm::Value*)> action) {
  const auto offset = [&](const Object& object) {
    return object.fields.contains(field) ? object.field_offset(field) : -1;
  };
  return e.dispatch(
      holder, [&](Tag tag) { return std::pair(offset(e.world[tag]), sharing_class(e.world[tag], tag)); },
      [&](const Value& group) {
        const int bytes = offset(e.sample(group));
        return action(group, bytes < 0 ? nullptr : e.offset(e.address(group), bytes));
      });
}

/// Tables of one layout.
class Tables {
 public:
  Tables(Emitter& e, const Value& group)
      : e_(e),
        group_(group),
        layout_(e.sample(group)),
        shared_(e.sample(group).is_shared()),
        base_(e.address(group)) {}

  const Value& group() const { return group_; }

  Value get_element(const Value& key) const {
    if (all(&Object::indices).empty()) return e_.nil();
    const bool filled = key.type.range() && key.type.range()->within(group_.type.filled()) &&
                        !all(&Object::elements).has(nil_tag);
    if (filled && shared_) return present(load_element(element_at(key.integer)));
    const Value value = e_.first(locate(
        key, [&](llvm::Value* element) { return load_element(element); },
        [&] { return layout_.is_fixed() ? e_.nil() : load_element(find(key)); }));
    return filled ? present(value) : value;
  }

  void set_element(const Value& key, const Value& value) const {
    if (shared_) return set_shared_element(key, value);
    const auto store = [&](llvm::Value* element) { return store_element(element, value); };
    if (layout_.is_fixed()) {
      store(element_at(key.integer));
      return;
    }
    locate(key, store, [&] {
      e_.require(e_.ir.CreateFCmpORD(key.number, key.number), "table index is NaN");
      return store(place(key));
    });
  }

  Value get_other(const Value& key) const {
    if (all(&Object::keys).empty()) return e_.nil();
    return e_.load_slot(find(key), or_nil(all(&Object::values)));
  }

  void set_other(const Value& key, const Value& value) const {
    if (shared_) {
      e_.refuse(fmt::format("this writes to a table that all items share; {}", shared_write_remedy));
      return;
    }
    e_.store_slot(place(key), value);
  }

  Value length() const {
    if (all(&Object::indices).empty()) return e_.literal(0.0);
    const Range range = length_range(e_, group_);
    if (range.low == range.high) return e_.literal(static_cast<double>(range.low));
    llvm::Type* result = e_.ir.getInt32Ty();
    llvm::Value* length = shared_ ? member(result, offsetof(Store, border))
                          : layout_.is_fixed()
                              ? e_.run_time("array_length", result, {array(), capacity(), stride()})
                              : e_.run_time("length", result, {store(), stride()});
    return e_.whole(length, range);
  }

  void suggest_length(llvm::Value* length) const {
    if (!layout_.is_fixed()) e_.ir.CreateStore(length, e_.offset(store(), offsetof(Store, border)));
  }

  /// Elements come first, then nodes, then fields.
  Values next(const Value& key) const {
    auto& ir = e_.ir;
    constexpr std::int32_t first_field_position = 2 * first_node_position;
    const std::vector<int> fields = named_fields();
    const Value start = e_.first(each_key(key, [&](const Value& previous) -> Values {
      const Tag tag = previous.type.tags().front();
      llvm::Value* position = ir.getInt32(0);
      if (e_.world.is_constant_string(tag) && e_.sample(group_).fields.contains(tag)) {
        position = ir.getInt32(first_field_position + (std::ranges::find(fields, tag) - fields.begin()) + 1);
      } else if (tag == number_tag && layout_.is_fixed()) {
        position = ir.CreateAdd(ir.CreateTrunc(e_.integer(previous), ir.getInt32Ty()), ir.getInt32(1));
        e_.require(ir.CreateICmpULE(position, capacity()), "invalid key to 'next'");
      } else if (tag != nil_tag) {
        if (!layout_.has_store()) return e_.raise("invalid key to 'next'");
        position = with_key("position", ir.getInt32Ty(), {store()}, previous);
      }
      return e_.whole(position, int32_range);
    }));
    llvm::Value* position = ir.CreateTrunc(start.integer, ir.getInt32Ty());

    Merge found(e_);
    if (!all(&Object::indices).empty()) {
      llvm::Value* index =
          e_.run_time("next_index", ir.getInt32Ty(), {array(), capacity(), stride(), position});
      e_.when(ir.CreateIsNotNeg(index), [&] {
        const Value number =
            e_.whole(index, {0, layout_.is_fixed() ? layout_.capacity - 1 : first_node_position});
        found.add({number, present(load_element(element_at(number.integer)))});
      });
    }
    if (layout_.has_store()) {
      llvm::Value* index = e_.run_time("next_node", ir.getInt32Ty(), {store(), stride(), position});
      e_.when(ir.CreateIsNotNeg(index), [&] { found.add(load_node(index)); });
    }
    for (std::size_t i = 0; i < fields.size(); ++i) {
      e_.when(ir.CreateICmpSLE(position, ir.getInt32(first_field_position + i)), [&] {
        const Value value = get_field(e_, group_, fields[i]);
        e_.when(ir.CreateNot(e_.is(value, nil_tag)),
                [&] { found.add({e_.constant(fields[i]), present(value)}); });
      });
    }
    found.add(e_.nil());
    return found.finish();
  }

  /// Emits `action` for each kind of key. A string that names a field reaches it as a constant.
  Values each_key(const Value& key, llvm::function_ref<Values(const Value&)> action) const {
    const auto classify = [&](Tag tag) {
      return tag <= text_tag || e_.world[tag].kind == Kind::string ? tag : Tag{INT32_MAX};
    };
    return e_.dispatch(key, classify, [&](const Value& group) -> Values {
      if (!group.type.is(text_tag)) return action(group);
      require_known(e_, group);
      Merge done(e_);
      for (int field : named_fields()) {
        const Value name = e_.constant(field);
        e_.when(same_string(e_, group, name), [&] { done.add(action(name)); });
      }
      if (e_.reachable()) done.add(action(group));
      return done.finish();
    });
  }

 private:
  Type all(Fact Object::* fact) const {
    Type type;
    for (Tag tag : group_.type.tags()) type.add((e_.world[tag].*fact).type);
    return type;
  }

  void learn(Fact Object::* fact, const Type& type) const {
    for (Tag tag : group_.type.tags()) e_.learn(e_.world[tag].*fact, type);
  }

  std::vector<int> named_fields() const {
    std::vector<int> fields;
    for (const auto& [field, fact] : e_.sample(group_).fields) {
      if (field != metatable_field) fields.push_back(field);
    }
    return fields;
  }

  Value present(const Value& value) const { return e_.narrow(value, value.type.without(nil_tag)); }
  llvm::Value* store() const { return e_.offset(base_, layout_.store_offset); }
  llvm::Value* stride() const { return e_.ir.getInt32(layout_.stride); }
  llvm::Value* member(llvm::Type* type, std::size_t offset) const {
    return e_.load(type, e_.offset(store(), offset), shared_);
  }
  llvm::Value* array() const {
    return layout_.is_fixed() ? e_.offset(base_, layout_.array_offset)
                              : member(e_.ir.getPtrTy(), offsetof(Store, array));
  }
  llvm::Value* capacity() const {
    return layout_.is_fixed() ? e_.ir.getInt32(layout_.capacity)
                              : member(e_.ir.getInt32Ty(), offsetof(Store, capacity));
  }
  llvm::Value* element_at(llvm::Value* index) const {
    return e_.ir.CreateInBoundsGEP(llvm::ArrayType::get(e_.ir.getInt8Ty(), layout_.stride), array(), index);
  }

  Values locate(const Value& key, llvm::function_ref<Values(llvm::Value*)> in_array,
                llvm::function_ref<Values()> elsewhere) const {
    auto& ir = e_.ir;
    const std::optional<Range>& range = key.type.range();
    llvm::Value* index = e_.integer(key);
    if (layout_.is_fixed() && range && range->within({0, layout_.capacity - 1}))
      return in_array(element_at(index));
    llvm::Value* inside = ir.CreateICmpULT(index, ir.CreateZExt(capacity(), ir.getInt64Ty()));
    if (!range)
      inside = ir.CreateAnd(inside, ir.CreateFCmpOEQ(e_.whole(index, int32_range).number, key.number));
    return e_.branch(inside, [&] { return in_array(element_at(index)); }, elsewhere);
  }

  llvm::Value* with_key(const char* function, llvm::Type* result, std::vector<llvm::Value*> arguments,
                        const Value& key) const {
    const Tag tag = key.type.tags().front();
    arguments.push_back(e_.world[tag].kind == Kind::string ? e_.ir.getInt32(text_tag) : key.tag);
    arguments.push_back(tag == number_tag ? key.number : e_.real(0));
    arguments.push_back(tag > number_tag ? key.object : llvm::ConstantPointerNull::get(e_.ir.getPtrTy()));
    if (std::ranges::any_of(key.type.tags(), [&](Tag each) { return e_.world[each].kind == Kind::cdata; })) {
      e_.refuse("cdata is used as a table's key; convert it with tonumber");
    }
    return e_.run_time(function, result, arguments);
  }
  llvm::Value* find(const Value& key) const { return with_key("find", e_.ir.getPtrTy(), {store()}, key); }
  llvm::Value* place(const Value& key) const {
    return with_key("place", e_.ir.getPtrTy(), {e_.scope.arena, store(), stride()}, key);
  }

  Value load_element(llvm::Value* element) const {
    auto& ir = e_.ir;
    const Type type = or_nil(all(&Object::elements));
    if (layout_.stride == sizeof(Slot)) return e_.load_slot(element, type);
    Value value = e_.number(e_.load(ir.getDoubleTy(), element), type.range());
    llvm::Value* absent = ir.CreateICmpEQ(ir.CreateBitCast(value.number, ir.getInt64Ty()), ir.getInt64(-1));
    value.tag = ir.CreateSelect(absent, e_.nil().tag, value.tag);
    return e_.narrow(value, type);
  }

  Values store_element(llvm::Value* element, const Value& value) const {
    auto& ir = e_.ir;
    if (layout_.stride == sizeof(Slot)) {
      e_.store_slot(element, value);
    } else {
      llvm::Value* nil = ir.CreateBitCast(ir.getInt64(-1), ir.getDoubleTy());
      ir.CreateStore(value.type.is(number_tag) ? value.number
                                               : ir.CreateSelect(e_.is(value, nil_tag), nil, value.number),
                     element);
    }
    return {};
  }

  Values load_node(llvm::Value* index) const {
    llvm::Value* node = e_.ir.CreateInBoundsGEP(llvm::ArrayType::get(e_.ir.getInt8Ty(), sizeof(Node)),
                                                member(e_.ir.getPtrTy(), offsetof(Store, nodes)), index);
    Type keys = all(&Object::keys);
    if (!layout_.is_fixed()) keys.add(all(&Object::indices));
    llvm::Value* value = e_.offset(node, offsetof(Node, value));
    return e_.dispatch(
        e_.load_slot(node, keys), [](Tag tag) { return tag == number_tag; },
        [&](const Value& key) -> Values {
          return {key, present(key.type.is(number_tag) ? load_element(value)
                                                       : e_.load_slot(value, all(&Object::values)))};
        });
  }

  void set_shared_element(const Value& key, const Value& value) const {
    const std::string absent =
        "this adds an element to a table that all items share; fill the table beforehand";
    if (all(&Object::indices).empty()) {
      e_.refuse(absent);
      return;
    }
    constexpr Range small_indices{0, 1 << 20};
    if (e_.snapshot.frozen && e_.sample(group_).is_sole() && key.type.range() &&
        key.type.range()->within(small_indices)) {
      e_.refuse("every item would write to the same elements of this table; make it inside the function");
      return;
    }
    // Other functions of a file have been compiled for the elements that the table has now.
    const auto is_storable = [&](Tag tag) {
      if (e_.snapshot.frozen) return tag == number_tag && layout_.stride == sizeof(double);
      return tag == number_tag || e_.world[tag].kind == Kind::boolean;
    };
    e_.dispatch(value, is_storable, [&](const Value& group) -> Values {
      if (!is_storable(group.type.tags().front())) {
        const std::string message = fmt::format(
            "this stores a {} value in a table that all items share, where only a number can replace "
            "another; {}",
            e_.world.type_name(group.type.tags().front()), shared_write_remedy);
        return group.type.is(nil_tag) && !value.type.is(nil_tag) ? e_.give_up(message) : e_.refuse(message);
      }
      Type stored = group.type;
      if (stored.has(number_tag)) stored.add(Type(number_tag));
      learn(&Object::elements, stored);
      for (Tag tag : group_.type.tags()) e_.world[tag].written = true;
      const auto replace = [&](llvm::Value* element) {
        e_.limit(e_.ir.CreateNot(e_.is(load_element(element), nil_tag)), absent);
        return store_element(element, group);
      };
      return locate(key, replace, [&] {
        if (!e_.snapshot.frozen) return replace(find(key));
        // Only a table's array is common to all the functions of a file.
        e_.limit(e_.ir.CreateNot(e_.is(load_element(find(key)), nil_tag)), absent);
        return e_.give_up("this writes to a sparse table that all items share; use a list or an FFI array");
      });
    });
  }

  Emitter& e_;
  Value group_;
  Layout layout_;
  bool shared_;
  llvm::Value* base_;
};

/// `same_fields` is for code that goes through all of a table's fields.
Values each_layout(Emitter& e, const Value& table, bool same_fields,
                   llvm::function_ref<Values(const Tables&)> action) {
  const auto classify = [&](Tag tag) {
    const Object& object = e.world[tag];
    std::vector<int> fields;
    if (same_fields) {
      for (const auto& [field, fact] : object.fields) fields.push_back(field);
    }
    return std::tuple(Layout(object), sharing_class(object, tag), object.indices.type.empty(), fields);
  };
  return e.dispatch(table, classify, [&](const Value& group) { return action(Tables(e, group)); });
}

enum class KeyKind { nil, number, name, other };

/// Emits `action` for each kind of key, and for each constant string, with the live tables read to match.
Values each_key_kind(Emitter& e, const Value& table, const Value& key,
                     llvm::function_ref<Values(KeyKind, const Value&)> action) {
  const auto classify = [&](Tag tag) {
    if (e.world.is_constant_string(tag)) return std::pair(KeyKind::name, tag);
    return std::pair(tag == nil_tag ? KeyKind::nil : tag == number_tag ? KeyKind::number : KeyKind::other, 0);
  };
  return e.dispatch(key, classify, [&](const Value& group) {
    const KeyKind kind = classify(group.type.tags().front()).first;
    for (Tag tag : table.type.tags()) {
      if (kind == KeyKind::number) e.snapshot.read_elements(tag);
      if (kind == KeyKind::other) e.snapshot.read_keys(tag);
    }
    return action(kind, group);
  });
}

bool is_name(Emitter& e, const Value& key) { return e.world.is_constant_string(key.type.tags().front()); }

}  // namespace

Value new_object(Emitter& e, Tag tag, const std::vector<int>& initialised) {
  Object& object = e.world[tag];
  for (int field : initialised) object.fields.try_emplace(field);
  const Layout layout(object);
  llvm::Value* address = e.allocate(e.ir.getInt64(layout.size));
  for (const auto& [field, fact] : object.fields)
    e.store_slot(e.offset(address, object.field_offset(field)), e.nil());
  if (layout.has_store()) {
    e.ir.CreateMemSet(e.offset(address, layout.store_offset), e.ir.getInt8(0), sizeof(Store), llvm::Align(8));
  }
  if (layout.is_fixed()) {
    llvm::Value* array = e.offset(address, layout.array_offset);
    constexpr int most_cleared_singly = 16;  // LLVM follows typed stores better
    if (layout.stride == sizeof(Slot) && layout.capacity <= most_cleared_singly) {
      for (int i = 0; i < layout.capacity; ++i) e.store_slot(e.offset(array, i * sizeof(Slot)), e.nil());
    } else {
      e.ir.CreateMemSet(array, e.ir.getInt8(nil_byte), layout.capacity * layout.stride, llvm::Align(8));
    }
  }
  return e.object(tag, address);
}

Value get_field(Emitter& e, const Value& holder, int field) {
  if (!e.reachable()) return e.nil();
  for (Tag tag : holder.type.tags()) {
    e.snapshot.read_field(tag, field);
    // A computed string may be this name, and the code that stores under one looks at the fields first.
    if (field != metatable_field && e.world[tag].keys.type.has(text_tag)) add_field(e, tag, field);
  }
  return e.first(each_field_place(e, holder, field, [&](const Value& group, llvm::Value* slot) -> Values {
    if (!slot) return e.nil();
    Type type;
    for (Tag tag : group.type.tags()) type.add(e.world[tag].fields[field].type);
    const Object& object = e.sample(group);
    if (e.snapshot.frozen && object.is_sole() && type.is(number_tag)) {
      return e.live(e.snapshot.field_of(object, object.members.front(), field));
    }
    return e.load_slot(slot, type, object.is_shared());
  }));
}

void set_field(Emitter& e, const Value& holder, int field, const Value& value) {
  if (!e.reachable()) return;
  for (Tag tag : holder.type.tags()) {
    if (!e.world[tag].is_shared()) e.learn(add_field(e, tag, field), value.type);
  }
  each_field_place(e, holder, field, [&](const Value& group, llvm::Value* slot) -> Values {
    const Object& object = e.sample(group);
    if (object.is_shared()) {
      const std::string name = field == metatable_field ? "the metatable" : "'" + e.world[field].name + "'";
      const bool global = object.members.front().identity() == e.snapshot.state.globals().identity();
      return e.refuse(fmt::format(fmt::runtime(global ? "this sets the global {}, which all items share; {}"
                                                      : "this sets {} of a table that all items share; {}"),
                                  name, shared_write_remedy));
    }
    e.store_slot(slot, value);
    return {};
  });
}

Value raw_get(Emitter& e, const Value& table, const Value& key) {
  return e.first(each_key_kind(e, table, key, [&](KeyKind kind, const Value& group) -> Values {
    if (kind == KeyKind::nil) return e.nil();
    if (kind == KeyKind::name) return get_field(e, table, group.type.tags().front());
    return each_layout(e, table, group.type.has(text_tag), [&](const Tables& tables) -> Values {
      if (kind == KeyKind::number) return tables.get_element(group);
      return tables.each_key(group, [&](const Value& exact) -> Values {
        return is_name(e, exact) ? get_field(e, tables.group(), exact.type.tags().front())
                                 : tables.get_other(exact);
      });
    });
  }));
}

void raw_set(Emitter& e, const Value& table, const Value& key, const Value& value) {
  each_key_kind(e, table, key, [&](KeyKind kind, const Value& group) -> Values {
    if (kind == KeyKind::nil) return e.raise("table index is nil");
    if (kind == KeyKind::name) {
      set_field(e, table, group.type.tags().front(), value);
      return {};
    }
    for (Tag tag : table.type.tags()) {
      Object& object = e.world[tag];
      if (object.is_shared()) continue;
      e.learn(kind == KeyKind::number ? object.indices : object.keys, group.type);
      e.learn(kind == KeyKind::number ? object.elements : object.values, value.type);
    }
    return each_layout(e, table, group.type.has(text_tag), [&](const Tables& tables) -> Values {
      if (kind == KeyKind::number) {
        tables.set_element(group, value);
        return {};
      }
      return tables.each_key(group, [&](const Value& exact) {
        if (is_name(e, exact)) {
          set_field(e, tables.group(), exact.type.tags().front(), value);
        } else {
          tables.set_other(exact, value);
        }
        return Values();
      });
    });
  });
}

Range length_range(Emitter& e, const Value& table) {
  Type lengths;
  for (Tag tag : table.type.tags()) {
    const Object& object = e.world[tag];
    const Layout layout(object);
    const std::int64_t longest = layout.is_fixed()             ? layout.capacity - 1
                                 : object.indices.type.empty() ? 0
                                                               : first_node_position;
    const Range filled = table.type.filled();
    const std::int64_t shortest = filled.low <= 1 && !object.elements.type.has(nil_tag) ? filled.high : 0;
    lengths.add(Type::number(object.is_shared()
                                 ? e.snapshot.length(tag)
                                 : Range{std::clamp<std::int64_t>(shortest, 0, longest), longest}));
  }
  return *lengths.range();
}

Value raw_length(Emitter& e, const Value& table) {
  for (Tag tag : table.type.tags()) e.snapshot.read_elements(tag);
  return e.first(
      each_layout(e, table, false, [](const Tables& tables) -> Values { return tables.length(); }));
}

void suggest_length(Emitter& e, const Value& table, llvm::Value* length) {
  each_layout(e, table, false, [&](const Tables& tables) {
    tables.suggest_length(length);
    return Values();
  });
}

Values next_entry(Emitter& e, const Value& table, const Value& key) {
  for (Tag tag : table.type.tags()) {
    e.snapshot.read_elements(tag);
    e.snapshot.read_keys(tag);
  }
  return each_layout(e, table, true, [&](const Tables& tables) { return tables.next(key); });
}

}  // namespace ferry::lua
