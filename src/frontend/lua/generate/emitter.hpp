// Writes LLVM IR for Lua values, and infers their types as it goes.
//
// There is no separate analysis. Each operation emits code for just the tags that its operands may have, and
// records what it stores or passes on as a fact. The whole module is emitted again and again, until a round
// adds no fact: that round's code is right, and the others are thrown away. So each of Lua's rules is written
// once, and a value whose type has one tag costs no test.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <llvm/IR/IRBuilder.h>

#include "frontend/lua/generate/inference.hpp"
#include "frontend/lua/model/snapshot.hpp"

namespace llvm {
class DIBuilder;
}

namespace ferry::lua {

/// A part that the type has no use for is poison.
struct Value {
  Type type;
  llvm::Value* tag = nullptr;
  llvm::Value* number = nullptr;
  llvm::Value* integer = nullptr;  // the number again, as an i64, when the type has a range
  llvm::Value* object = nullptr;
  int position = 0;  // among a built-in's arguments, from 1; negated if the call has too few
};

constexpr llvm::Value* Value::* value_parts[] = {&Value::tag, &Value::number, &Value::integer,
                                                 &Value::object};

struct Values {
  std::vector<Value> items;      // those past `count` are nil
  llvm::Value* count = nullptr;  // null when all are there
  std::size_t least = 0;
  bool are_arguments = false;  // of a built-in

  Values() = default;
  Values(std::vector<Value> all) : items(std::move(all)), least(items.size()) {}
  Values(std::initializer_list<Value> all) : items(all), least(items.size()) {}
  Values(const Value& only) : items{only}, least(1) {}
};

class Emitter;

/// Joins paths that have all been emitted by the time that it finishes.
class Merge {
 public:
  explicit Merge(Emitter& emitter) : emitter_(emitter) {}

  /// Ends the current path.
  void add(const Values& values);
  Values finish();

 private:
  Emitter& emitter_;
  std::vector<std::pair<llvm::BasicBlock*, Values>> paths_;
};

/// A Lua function that is being emitted.
struct Position {
  const Prototype* prototype;
  FrameFacts* facts;
  llvm::DILocation* inlined_at = nullptr;
  int pc = 0;
  const Prototype* callee = nullptr;
  std::array<int, 2> operands{-1, -1};  // the registers that an error in this instruction would name
  int protected_calls = 0;              // that it has begun

  int line() const { return prototype->code[pc].line; }
  bool is_at_tail_call() const;
  /// "FILE:LINE: ", as LuaJIT starts a message.
  std::string prefix() const;
  bool has_exact_prefix() const { return !prototype->internal && prototype->file != unnamed_chunk; }
};

/// An LLVM function that is being emitted.
struct Scope {
  llvm::Function* function = nullptr;
  llvm::Value* arena = nullptr;
  llvm::Value* depth = nullptr;  // in slots of Lua's stack
  Merge* catcher = nullptr;      // the innermost pcall
  /// Ends the function with a failure: its site's code and the error's value.
  std::function<void(llvm::Value*, const Value&)> leave;
  std::vector<Position> stack;
  std::map<const Prototype*, llvm::DISubprogram*> subprograms;
  std::map<llvm::Type*, llvm::Value*> unknowns;
};

class Emitter {
 public:
  Emitter(llvm::Module& module, Snapshot& snapshot, Inference& inference);
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;
  ~Emitter();

  llvm::Module& module;
  Snapshot& snapshot;
  World& world;
  Inference& inference;
  llvm::IRBuilder<> ir;
  Scope scope;
  std::vector<Site> sites;
  std::map<const Prototype*, llvm::Function*> outlined;
  /// The round is only for its facts, so most of its memory accesses are left out.
  bool is_sketch = false;

  // Values.
  Value constant(Tag tag);
  Value nil() { return constant(nil_tag); }
  Value literal(const Literal& literal);
  Value string(const std::string& text) { return constant(world.string(text)); }
  /// A string of which only the start is known. A message shows the guess for the rest.
  Value partial_string(const std::string& start, const std::string& guess);
  Value boolean(llvm::Value* condition);
  Value number(llvm::Value* value, std::optional<Range> range = {}, llvm::Value* integer = nullptr);
  Value whole(llvm::Value* integer, Range range);
  Value object(Tag tag, llvm::Value* address);
  Value live(const Live& value);
  Value narrow(Value value, Type type);
  llvm::Value* address(const Value& value);
  llvm::Value* truth(const Value& value);
  llvm::Value* is(const Value& value, Tag tag);
  /// Truncates a number. One that does not fit gives an arbitrary integer.
  llvm::Value* integer(const Value& number);
  llvm::Constant* real(double value) { return llvm::ConstantFP::get(ir.getDoubleTy(), value); }

  // Lists.
  Value at(const Values& values, std::size_t index);
  Value first(const Values& values) { return at(values, 0); }
  llvm::Value* count(const Values& values);
  Values prepend(const std::vector<Value>& front, Values rest);
  Values drop(Values values, std::size_t dropped);

  // Memory.
  llvm::Value* variable(llvm::Type* type);
  llvm::Value* offset(llvm::Value* address, std::size_t bytes);
  /// `fixed` says that nothing changes it during a launch.
  llvm::Value* load(llvm::Type* type, llvm::Value* address, bool fixed = false);
  Value load_slot(llvm::Value* slot, const Type& type, bool fixed = false);
  void store_slot(llvm::Value* slot, const Value& value);
  llvm::Value* allocate(llvm::Value* bytes);
  /// Calls a function of support/lua/runtime.hpp, without its prefix.
  llvm::Value* run_time(const std::string& name, llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments);

  // Facts.
  void learn(Fact& fact, const Type& type);
  /// Returns the values, padded or cut to the length of the fact.
  Values learn(ListFact& fact, Values values);
  /// The tag of what the current instruction makes. `which` tells apart several things.
  Tag made_here(const Object& blank, int which = 0);

  // Control. After a path has ended, nothing is reachable, and what is emitted is dropped.
  bool reachable() const { return reachable_; }
  llvm::BasicBlock* new_block();
  void resume(llvm::BasicBlock* block);
  void end_path();
  void jump(llvm::BasicBlock* target);
  Values branch(llvm::Value* condition, llvm::function_ref<Values()> yes, llvm::function_ref<Values()> no);
  void when(llvm::Value* condition, llvm::function_ref<void()> action);
  /// Runs `body` with each i64 from 0 up to `count`.
  void repeat(llvm::Value* count, llvm::function_ref<void(llvm::Value*)> body);

  /// Groups the value's tags by `classify`, and emits `action` for each group with the value narrowed.
  Values dispatch(const Value& value, const auto& classify, llvm::function_ref<Values(const Value&)> action) {
    std::map<decltype(classify(Tag{})), std::size_t> places;
    std::vector<std::vector<Tag>> groups;
    for (Tag tag : value.type.tags()) {
      const auto [place, added] = places.try_emplace(classify(tag), groups.size());
      if (added) groups.emplace_back();
      groups[place->second].push_back(tag);
    }
    return switch_over(value, groups, action);
  }
  Values each_tag(const Value& value, llvm::function_ref<Values(const Value&)> action);
  Values unless_nil(const Value& value, llvm::function_ref<Values(const Value&)> present,
                    llvm::function_ref<Values()> absent);
  /// What a group's first tag stands for.
  Object& sample(const Value& value) { return world[value.type.tags().front()]; }

  // Failures. Each ends the path, or requires a condition of it.
  /// An error that pcall catches.
  Values raise(const std::string& message);
  Values raise(const Value& error);
  void require(llvm::Value* condition, const std::string& message);
  /// Something that ferry does not compile. `ferry check` lists it.
  Values refuse(const std::string& message);
  /// A limit that only some values exceed.
  Values give_up(const std::string& message);
  void limit(llvm::Value* condition, const std::string& message);
  void propagate(llvm::Value* code, const Value& error);

  // Lines.
  void begin_function(llvm::Function* function, const Prototype& prototype);
  void end_function();
  void move_to(int pc);

 private:
  Values switch_over(const Value& value, const std::vector<std::vector<Tag>>& groups,
                     llvm::function_ref<Values(const Value&)> action);
  llvm::Value* unknown(llvm::Type* type);
  Value blank(Type type);
  llvm::Value* root(const Live& value);
  llvm::Constant* string_data(const std::string& text, int partial);
  llvm::Value* site_code(const Site& site);
  Site site_here(Site::Kind kind, const std::string& message) const;
  llvm::DISubprogram* subprogram(const Prototype& prototype);

  bool reachable_ = false;
  std::unique_ptr<llvm::DIBuilder> debug_;
  std::map<std::pair<std::string, int>, llvm::Constant*> strings_;
  std::map<Site, int> site_numbers_;
};

/// Holds a value across paths that may be emitted later, such as those around a loop.
class Variable {
 public:
  explicit Variable(Emitter& emitter);

  void store(const Value& value);
  Value load(const Type& type) const;

 private:
  Emitter& emitter_;
  Value parts_;
};

}  // namespace ferry::lua
