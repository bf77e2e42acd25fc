#include "frontend/lua/generate/calls.hpp"

#include <fmt/format.h>

#include <ranges>

#include <llvm/IR/Module.h>

#include "frontend/lua/generate/builtins.hpp"
#include "frontend/lua/generate/cdata.hpp"
#include "frontend/lua/generate/frame.hpp"
#include "frontend/lua/generate/messages.hpp"
#include "frontend/lua/generate/operators.hpp"

namespace ferry::lua {
namespace {

constexpr std::size_t inlining_budget = 5000;  // bytecode instructions
constexpr std::size_t deepest_inlining = 24;
constexpr int lua_stack_slots = 65500;  // where LuaJIT's own stack overflows

/// A list with the fact's types, whose parts `take` supplies in order.
Values rebuild(Emitter& e, const ListFact& fact, llvm::Value* count,
               llvm::function_ref<Value(const Type&)> take) {
  if (!fact.least) e.end_path();
  Values values;
  for (const Fact& item : fact.items) values.items.push_back(take(item.type));
  values.least = fact.least.value_or(0);
  if (values.least < values.items.size()) values.count = count;
  return values;
}

Values fit(Emitter& e, const Prototype& prototype, Values arguments) {
  const std::size_t fixed = 1 + prototype.parameters.size();
  if (prototype.variadic && arguments.least >= fixed) return arguments;
  std::vector<Value> front;
  front.reserve(fixed);
  for (std::size_t i = 0; i < fixed; ++i) front.push_back(e.at(arguments, i));
  return e.prepend(front, prototype.variadic ? e.drop(std::move(arguments), fixed) : Values());
}

// An outlined function takes the arena, the depth, a count and the arguments' parts. It returns a site's
// code or 0, a count, and the parts of the error and of the results. LLVM later drops what is unused.
// In a round that adds facts, the lists may not match the function's type.
class Outlined {
 public:
  Outlined(Emitter& e, const Prototype& prototype)
      : e_(e), prototype_(prototype), facts_(e.inference.outlined[&prototype]) {}

  Values call(const Values& given) {
    auto& ir = e_.ir;
    int slots = 0;
    for (const Position& position : e_.scope.stack | std::views::drop(1))
      slots += position.prototype->frame_size;
    llvm::Value* depth = ir.CreateAdd(e_.scope.depth, ir.getInt32(slots));
    e_.limit(ir.CreateICmpULT(depth, ir.getInt32(lua_stack_slots)), "stack overflow");
    const Values arguments = e_.learn(facts_.parameters, fit(e_, prototype_, given));
    if (!e_.reachable()) return {};

    llvm::Function* function = e_.outlined.contains(&prototype_) ? e_.outlined[&prototype_] : define();
    llvm::Value* result = ir.CreateCall(function, flatten({e_.scope.arena, depth, arguments.count}, arguments,
                                                          function->getFunctionType()->params()));
    std::vector<llvm::Value*> parts(result->getType()->getStructNumElements());
    for (unsigned i = 0; i < parts.size(); ++i) parts[i] = ir.CreateExtractValue(result, i);
    std::span<llvm::Value*> rest = std::span(parts).subspan(2);
    std::span<llvm::Value*> error = rest;
    e_.when(ir.CreateIsNotNull(parts[0]), [&] { e_.propagate(parts[0], take(error, facts_.error.type)); });
    rest = rest.subspan(std::size(value_parts));
    return rebuild(e_, facts_.results, parts[1], [&](const Type& type) { return take(rest, type); });
  }

 private:
  std::vector<llvm::Type*> types(std::vector<llvm::Type*> front, std::size_t values) {
    for (std::size_t i = 0; i < values; ++i) {
      for (const auto part : value_parts) front.push_back((e_.nil().*part)->getType());
    }
    return front;
  }

  static std::vector<llvm::Value*> flatten(std::vector<llvm::Value*> front, const Values& values,
                                           llvm::ArrayRef<llvm::Type*> types) {
    for (const Value& value : values.items) {
      for (const auto part : value_parts) front.push_back(value.*part);
    }
    while (front.size() < types.size()) front.push_back(llvm::PoisonValue::get(types[front.size()]));
    front.resize(types.size());
    return front;
  }

  Value take(std::span<llvm::Value*>& parts, const Type& type) {
    Value value = e_.nil();
    if (!parts.empty()) {
      for (std::size_t i = 0; i < std::size(value_parts); ++i) value.*value_parts[i] = parts[i];
      parts = parts.subspan(std::size(value_parts));
    }
    return e_.narrow(value, type);
  }

  void give_back(llvm::Value* code, llvm::Value* count, const Values& values) {
    const auto types = llvm::cast<llvm::StructType>(e_.scope.function->getReturnType())->elements();
    const std::vector<llvm::Value*> parts = flatten({code, count}, values, types);
    e_.ir.CreateAggregateRet(parts.data(), parts.size());
  }

  llvm::Function* define() {
    auto& ir = e_.ir;
    llvm::Type* word = ir.getInt32Ty();
    auto* result =
        llvm::StructType::get(ir.getContext(), types({word, word}, 1 + facts_.results.items.size()));
    auto* type = llvm::FunctionType::get(
        result, types({ir.getPtrTy(), word, word}, facts_.parameters.items.size()), false);
    auto* function = llvm::Function::Create(type, llvm::Function::InternalLinkage,
                                            fmt::format("function_at_line_{}", prototype_.line), e_.module);
    e_.outlined[&prototype_] = function;
    std::vector<llvm::Value*> parts;
    for (llvm::Argument& argument : function->args()) parts.push_back(&argument);

    llvm::BasicBlock* caller_block = ir.GetInsertBlock();
    const llvm::DebugLoc caller_line = ir.getCurrentDebugLocation();
    Scope caller = std::move(e_.scope);
    e_.begin_function(function, prototype_);
    e_.scope.arena = parts[0];
    e_.scope.depth = parts[1];
    e_.scope.stack.push_back({&prototype_, nullptr});
    e_.scope.leave = [&](llvm::Value* code, const Value& error) {
      e_.learn(facts_.error, error.type);
      give_back(code, ir.getInt32(0), error);
    };
    std::span<llvm::Value*> rest = std::span(parts).subspan(3);
    const Values arguments =
        rebuild(e_, facts_.parameters, parts[2], [&](const Type& each) { return take(rest, each); });
    const Values results = e_.learn(facts_.results, Activation(e_, facts_.call).run(prototype_, arguments));
    if (e_.reachable()) give_back(ir.getInt32(0), results.count, e_.prepend({e_.nil()}, results));
    e_.end_function();

    e_.scope = std::move(caller);
    e_.resume(caller_block);
    ir.SetCurrentDebugLocation(caller_line);
    return function;
  }

  Emitter& e_;
  const Prototype& prototype_;
  OutlinedFacts& facts_;
};

/// A function may call itself once from each place and still be inlined, as a metamethod that swaps its
/// operands does.
bool repeats_a_call(const std::vector<Position>& stack, const Prototype& callee) {
  const Position& here = stack.back();
  return std::any_of(stack.begin(), stack.end() - 1, [&](const Position& outer) {
    return outer.prototype == here.prototype && outer.pc == here.pc && outer.callee == &callee;
  });
}

Values call_closure(Emitter& e, const Prototype& callee, const Values& arguments) {
  Inference& inference = e.inference;
  if (repeats_a_call(e.scope.stack, callee) && inference.recursive.insert(&callee).second)
    e.world.note_change();
  Position& here = e.scope.stack.back();
  const bool affordable =
      here.facts->calls.contains({here.pc, &callee}) ||
      (inference.inlined_instructions < inlining_budget && e.scope.stack.size() < deepest_inlining);
  if (!affordable || inference.recursive.contains(&callee)) return Outlined(e, callee).call(arguments);
  here.callee = &callee;
  return Activation(e, here.facts->calls[{here.pc, &callee}]).run(callee, arguments);
}

}  // namespace

Values Activation::run(const Prototype& prototype, const Values& arguments) {
  const llvm::DebugLoc caller_line = e_.ir.getCurrentDebugLocation();
  enter(prototype, arguments);
  for (std::size_t i = 0; i < entrances_.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows
    const Entrance& entrance = entrances_[i];
    FrameFacts& facts = *facts_[entrance.prototype];
    e_.resume(entrance.block);
    std::size_t next = 0;
    const Values received = rebuild(e_, facts.entry, e_.load(e_.ir.getInt32Ty(), entrance.count),
                                    [&](const Type& type) { return entrance.arguments[next++].load(type); });
    e_.scope.stack.push_back({entrance.prototype, &facts, caller_line.get()});
    emit_frame(e_, *this, received);
    e_.scope.stack.pop_back();
    e_.ir.SetCurrentDebugLocation(caller_line);
  }
  return results_.finish();
}

void Activation::enter(const Prototype& prototype, Values arguments) {
  if (!e_.reachable()) return;
  std::unique_ptr<FrameFacts>& facts = facts_[&prototype];
  if (!facts) {
    facts = std::make_unique<FrameFacts>();
    e_.inference.inlined_instructions += prototype.code.size();
  }
  arguments = e_.learn(facts->entry, fit(e_, prototype, std::move(arguments)));
  if (!e_.reachable()) return;
  auto entrance = std::ranges::find(entrances_, &prototype, &Entrance::prototype);
  if (entrance == entrances_.end()) {
    entrances_.push_back({&prototype, e_.new_block(), e_.variable(e_.ir.getInt32Ty())});
    entrance = entrances_.end() - 1;
  }
  while (entrance->arguments.size() < arguments.items.size()) entrance->arguments.emplace_back(e_);
  for (std::size_t i = 0; i < arguments.items.size(); ++i) entrance->arguments[i].store(arguments.items[i]);
  e_.ir.CreateStore(arguments.count, entrance->count);
  e_.jump(entrance->block);
}

Values call(Emitter& e, const Value& callee, const Values& arguments, Activation* tail) {
  const auto target = [&](Tag tag) {
    const Object& object = e.world[tag];
    const bool one_of_a_kind = object.kind == Kind::builtin || object.ctype;
    return std::pair(object.prototype, one_of_a_kind ? tag : 0);
  };
  return e.dispatch(callee, target, [&](const Value& group) -> Values {
    const Object& object = e.sample(group);
    if (const Prototype* prototype = object.prototype) {
      const Values all = e.prepend({group}, arguments);
      // An error in a library function names the caller's line, so the caller must stay.
      if (!tail || prototype->internal) return call_closure(e, *prototype, all);
      tail->enter(*prototype, all);
      return {};
    }
    if (object.kind == Kind::builtin) return call_builtin(e, object.name, arguments);
    if (const std::optional<Values> results = call_cdata(e, group, arguments)) return *results;
    const auto is_function = [&](Tag tag) { return e.world.type_name(tag) == "function"; };
    return e.dispatch(metamethod(e, group, "__call"), is_function, [&](const Value& handler) {
      if (!is_function(handler.type.tags().front())) {
        const Position& here = e.scope.stack.back();
        const Op op = here.prototype->code[here.pc].op;
        return raise_attempt(e, "call", group,
                             op >= Op::callm && op <= Op::callt ? Operand::first : Operand::neither);
      }
      return call(e, handler, e.prepend({group}, arguments), tail);
    });
  });
}

Values protected_call(Emitter& e, const Value& callee, const Values& arguments, const Value* handler) {
  Merge done(e);
  Merge errors(e);
  if (!std::exchange(e.inference.catches, true)) e.world.note_change();
  ++e.scope.stack.back().protected_calls;
  Merge* outer = std::exchange(e.scope.catcher, &errors);
  done.add(e.prepend({e.literal(true)}, call(e, callee, arguments)));
  e.scope.catcher = outer;
  Value error = e.first(errors.finish());
  if (handler) {
    Merge second_errors(e);
    e.scope.catcher = &second_errors;
    done.add({e.literal(false), e.first(call(e, *handler, error))});
    e.scope.catcher = outer;
    second_errors.finish();
    error = e.partial_string("", "error in error handling");
  }
  --e.scope.stack.back().protected_calls;
  done.add({e.literal(false), error});
  return done.finish();
}

}  // namespace ferry::lua
