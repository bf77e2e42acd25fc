// Calls. A Lua function is emitted into its caller, with types of its own for that call, unless it is
// recursive or the code has grown large. Then it becomes one LLVM function that all such callers share.
// A tail call is a jump, so it needs no stack.
#pragma once

#include <deque>

#include "frontend/lua/generate/emitter.hpp"

namespace ferry::lua {

/// One call, with the functions that it goes on to by tail calls.
class Activation {
 public:
  Activation(Emitter& emitter, CallFacts& facts) : e_(emitter), facts_(facts), results_(emitter) {}

  /// `arguments` start with the closure.
  Values run(const Prototype& prototype, const Values& arguments);

  // Each ends the current path.
  void enter(const Prototype& prototype, Values arguments);
  void finish(const Values& results) { results_.add(results); }

 private:
  struct Entrance {
    const Prototype* prototype;
    llvm::BasicBlock* block;
    llvm::Value* count;
    std::vector<Variable> arguments;
  };

  Emitter& e_;
  CallFacts& facts_;
  Merge results_;
  std::deque<Entrance> entrances_;
};

/// With `tail`, a Lua function takes over that activation, and the path ends.
Values call(Emitter& e, const Value& callee, const Values& arguments, Activation* tail = nullptr);

/// As Lua's pcall, or as xpcall if there is a handler.
Values protected_call(Emitter& e, const Value& callee, const Values& arguments, const Value* handler);

}  // namespace ferry::lua
