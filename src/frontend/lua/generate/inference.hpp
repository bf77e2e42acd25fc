// The facts about code that last from one round of inference to the next. Those about objects are in World.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "frontend/lua/live/bytecode.hpp"
#include "frontend/lua/model/types.hpp"

namespace ferry::lua {

struct FrameFacts;

/// One call, with the functions that it goes on to by tail calls.
using CallFacts = std::map<const Prototype*, std::unique_ptr<FrameFacts>>;

/// One function in one calling context.
struct FrameFacts {
  ListFact entry;                           // the closure, then the arguments
  std::map<int, std::vector<Fact>> blocks;  // the registers where each starts
  std::map<std::pair<int, const Prototype*>, CallFacts> calls;
  std::map<std::pair<int, int>, Tag> made;
};

/// A function that is not inlined, so that all its callers share one context.
struct OutlinedFacts {
  CallFacts call;
  ListFact parameters;
  ListFact results;
  Fact error;
};

struct Inference {
  FrameFacts entry;
  std::map<const Prototype*, OutlinedFacts> outlined;
  std::set<const Prototype*> recursive;
  std::size_t inlined_instructions = 0;
  bool catches = false;  // something calls pcall
};

/// A place where an item can fail.
struct Site {
  enum Kind {
    error,    // Lua's own, which pcall catches
    refusal,  // of whatever item gets there
    limit,
  };

  Kind kind;
  /// With file, line and, unless it is an error, the callers. Empty where the item makes the message itself.
  std::string message;

  auto operator<=>(const Site&) const = default;
};

}  // namespace ferry::lua
