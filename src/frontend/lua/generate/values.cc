// The Emitter's values, lists and memory.
#include <llvm/IR/Module.h>

#include "format/lua.hpp"
#include "frontend/lua/generate/emitter.hpp"

namespace ferry::lua {
namespace {

constexpr std::size_t longest_growing_list = 32;

}  // namespace

Value Emitter::blank(Type type) {
  const auto poison = [](llvm::Type* part) { return llvm::PoisonValue::get(part); };
  return {std::move(type), poison(ir.getInt32Ty()), poison(ir.getDoubleTy()), poison(ir.getInt64Ty()),
          poison(ir.getPtrTy())};
}

Value Emitter::narrow(Value value, Type type) {
  const Value unused = blank({});
  value.type = std::move(type);
  const std::vector<Tag>& tags = value.type.tags();
  if (tags.empty()) {
    end_path();
    return nil();
  }
  const auto any = [&](const auto& test) { return std::ranges::any_of(tags, test); };
  if (!any([&](Tag tag) { return tag == number_tag || world[tag].kind == Kind::cdata; })) {
    value.number = unused.number;
  }
  if (!value.type.range()) value.integer = unused.integer;
  const auto has_address = [&](Tag tag) {
    const Object& object = world[tag];
    const bool tag_suffices = object.is_sole() || object.kind == Kind::builtin || object.kind == Kind::ctype;
    return tag > number_tag && !tag_suffices;
  };
  if (!any(has_address)) {
    value.object = tags.back() > number_tag ? llvm::ConstantPointerNull::get(ir.getPtrTy()) : unused.object;
  }
  if (tags.size() == 1) {
    value.tag = llvm::ConstantInt::getSigned(ir.getInt32Ty(), tags.front());
    if (world.is_constant_string(tags.front())) value.object = string_data(world[tags.front()].name, 0);
  }
  return value;
}

Value Emitter::constant(Tag tag) { return narrow(blank({}), Type(tag)); }

Value Emitter::literal(const Literal& literal) {
  if (const auto* flag = std::get_if<bool>(&literal)) return constant(*flag ? true_tag : false_tag);
  if (const auto* text = std::get_if<std::string>(&literal)) return string(*text);
  if (const auto* value = std::get_if<double>(&literal)) {
    return number(real(*value), Range::between(*value, *value));
  }
  return nil();
}

llvm::Constant* Emitter::string_data(const std::string& text, int partial) {
  llvm::Constant*& known = strings_[{text, partial}];
  if (known) return known;
  llvm::Constant* contents =
      llvm::ConstantStruct::getAnon({ir.getInt32(text.size()), ir.getInt32(partial), ir.getInt64(0),
                                     llvm::ConstantDataArray::getString(ir.getContext(), text)});
  return known = new llvm::GlobalVariable(module, contents->getType(), true,
                                          llvm::GlobalValue::PrivateLinkage, contents, "string");
}

Value Emitter::partial_string(const std::string& start, const std::string& guess) {
  return object(text_tag, string_data(start + guess, static_cast<int>(start.size()) + 1));
}

Value Emitter::boolean(llvm::Value* condition) {
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition)) return literal(known->isOne());
  Value value = blank(Type(false_tag));
  value.type.add(Type(true_tag));
  value.tag = ir.CreateZExt(condition, ir.getInt32Ty());
  return value;
}

Value Emitter::number(llvm::Value* value, std::optional<Range> range, llvm::Value* integer) {
  Value result = constant(number_tag);
  result.type = Type::number(range);
  result.number = value;
  if (range) {
    llvm::Type* narrowest = range->within(int32_range) ? ir.getInt32Ty() : ir.getInt64Ty();
    result.integer = ir.CreateSExt(integer ? integer : ir.CreateFPToSI(value, narrowest), ir.getInt64Ty());
  }
  return result;
}

Value Emitter::whole(llvm::Value* integer, Range range) {
  llvm::Value* narrowest =
      range.within(int32_range) ? ir.CreateSExtOrTrunc(integer, ir.getInt32Ty()) : integer;
  return number(ir.CreateSIToFP(narrowest, ir.getDoubleTy()), range, integer);
}

Value Emitter::object(Tag tag, llvm::Value* address) {
  Value value = blank({});
  value.object = address;
  return narrow(value, Type(tag));
}

llvm::Value* Emitter::root(const Live& value) {
  llvm::Value* link = module.getNamedGlobal(abi::lua_link_symbol);
  llvm::Value* roots = load(ir.getPtrTy(), offset(link, offsetof(abi::LuaLink, roots)), true);
  return load(ir.getPtrTy(), offset(roots, snapshot.root(value) * sizeof(void*)), true);
}

Value Emitter::live(const Live& value) {
  if (!value.identity()) return literal(value.literal());
  const Tag tag = snapshot.discover(value).tags().front();
  const Object& known = world[tag];
  return known.is_shared() && !known.is_sole() ? object(tag, root(value)) : constant(tag);
}

llvm::Value* Emitter::address(const Value& value) {
  return sample(value).is_sole() ? root(sample(value).members.front()) : value.object;
}

llvm::Value* Emitter::truth(const Value& value) {
  const std::vector<Tag>& tags = value.type.tags();
  if (tags.front() > false_tag || tags.back() <= false_tag) return ir.getInt1(tags.front() > false_tag);
  return ir.CreateICmpSGT(value.tag, ir.getInt32(false_tag));
}

llvm::Value* Emitter::is(const Value& value, Tag tag) {
  return value.type.has(tag) ? ir.CreateICmpEQ(value.tag, constant(tag).tag) : ir.getFalse();
}

llvm::Value* Emitter::integer(const Value& number) {
  if (number.type.range()) return number.integer;
  return ir.CreateSExt(ir.CreateFreeze(ir.CreateFPToSI(number.number, ir.getInt32Ty())), ir.getInt64Ty());
}

Value Emitter::at(const Values& values, std::size_t index) {
  const bool is_given = index < values.items.size();
  Value value = is_given ? values.items[index] : nil();
  if (values.are_arguments) value.position = static_cast<int>(index + 1) * (is_given ? 1 : -1);
  return value;
}

llvm::Value* Emitter::count(const Values& values) {
  return values.count ? values.count : ir.getInt32(values.items.size());
}

Values Emitter::prepend(const std::vector<Value>& front, Values rest) {
  rest.items.insert(rest.items.begin(), front.begin(), front.end());
  rest.least += front.size();
  rest.are_arguments = false;
  if (rest.count) rest.count = ir.CreateAdd(rest.count, ir.getInt32(front.size()));
  return rest;
}

Values Emitter::drop(Values values, std::size_t dropped) {
  if (dropped >= values.items.size()) return {};
  values.items.erase(values.items.begin(), values.items.begin() + dropped);
  values.least -= std::min(values.least, dropped);
  values.are_arguments = false;
  if (values.count) {
    values.count = ir.CreateBinaryIntrinsic(llvm::Intrinsic::usub_sat, values.count, ir.getInt32(dropped));
  }
  return values;
}

llvm::Value* Emitter::unknown(llvm::Type* type) {
  llvm::Value*& value = scope.unknowns[type];
  llvm::BasicBlock& entry = scope.function->getEntryBlock();
  if (!value) value = llvm::IRBuilder<>(&entry, entry.begin()).CreateFreeze(llvm::PoisonValue::get(type));
  return value;
}

llvm::Value* Emitter::variable(llvm::Type* type) {
  if (is_sketch) return unknown(ir.getPtrTy());
  llvm::BasicBlock& entry = scope.function->getEntryBlock();
  return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
}

llvm::Value* Emitter::offset(llvm::Value* address, std::size_t bytes) {
  return bytes == 0 || is_sketch ? address : ir.CreateInBoundsPtrAdd(address, ir.getInt64(bytes));
}

llvm::Value* Emitter::load(llvm::Type* type, llvm::Value* address, bool fixed) {
  if (is_sketch && scope.function) return unknown(type);
  llvm::LoadInst* loaded = ir.CreateLoad(type, address);
  if (fixed)
    loaded->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(ir.getContext(), {}));
  return loaded;
}

Value Emitter::load_slot(llvm::Value* slot, const Type& type, bool fixed) {
  Value value = number(load(ir.getDoubleTy(), offset(slot, offsetof(Slot, number)), fixed), type.range());
  value.tag = load(ir.getInt32Ty(), slot, fixed);
  value.object = load(ir.getPtrTy(), offset(slot, offsetof(Slot, object)), fixed);
  return narrow(value, type);
}

void Emitter::store_slot(llvm::Value* slot, const Value& value) {
  if (is_sketch) return;
  ir.CreateStore(value.tag, slot);
  ir.CreateStore(value.number, offset(slot, offsetof(Slot, number)));
  ir.CreateStore(value.object, offset(slot, offsetof(Slot, object)));
}

llvm::Value* Emitter::allocate(llvm::Value* bytes) {
  return run_time("allocate", ir.getPtrTy(), {scope.arena, bytes});
}

llvm::Value* Emitter::run_time(const std::string& name, llvm::Type* result,
                               llvm::ArrayRef<llvm::Value*> arguments) {
  std::vector<llvm::Type*> parameters;
  for (const llvm::Value* argument : arguments) parameters.push_back(argument->getType());
  auto* type = llvm::FunctionType::get(result, parameters, false);
  return ir.CreateCall(module.getOrInsertFunction("ferry_lua_" + name, type), arguments);
}

void Emitter::learn(Fact& fact, const Type& type) {
  if (reachable_) world.learn(fact, type);
}

Values Emitter::learn(ListFact& fact, Values values) {
  if (!reachable_) return {};
  // Recursion can lengthen a list in every round.
  const std::size_t longest = fact.least ? std::max(fact.items.size(), longest_growing_list) : SIZE_MAX;
  values.count = count(values);
  if (values.items.size() > longest) {
    limit(ir.CreateICmpULE(values.count, ir.getInt32(longest)),
          "too many arguments or results; pass them in a table");
    if (!reachable_) return {};
    values.items.resize(longest);
  }
  for (std::size_t i = 0; i < std::max(fact.items.size(), values.items.size()); ++i) {
    if (i == values.items.size()) values.items.push_back(nil());
    if (i == fact.items.size()) fact.items.push_back({fact.least ? Type(nil_tag) : Type()});
    learn(fact.items[i], values.items[i].type);
  }
  if (!fact.least || values.least < *fact.least) {
    fact.least = std::min(values.least, longest);
    world.note_change();
  }
  return values;
}

Tag Emitter::made_here(const Object& blank, int which) {
  const Position& here = scope.stack.back();
  const auto [entry, added] = here.facts->made.try_emplace({here.pc, which});
  if (added) entry->second = world.add(blank);
  return entry->second;
}

Variable::Variable(Emitter& emitter)
    : emitter_(emitter),
      parts_{{},
             emitter.variable(emitter.ir.getInt32Ty()),
             emitter.variable(emitter.ir.getDoubleTy()),
             emitter.variable(emitter.ir.getInt64Ty()),
             emitter.variable(emitter.ir.getPtrTy())} {}

void Variable::store(const Value& value) {
  if (emitter_.is_sketch) return;
  for (const auto part : value_parts) emitter_.ir.CreateStore(value.*part, parts_.*part);
}

Value Variable::load(const Type& type) const {
  Value value = emitter_.nil();
  for (const auto part : value_parts) value.*part = emitter_.load((value.*part)->getType(), parts_.*part);
  return emitter_.narrow(value, type);
}

}  // namespace ferry::lua
