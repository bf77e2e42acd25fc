// Lua functions as a module that needs no Lua state: it holds a copy of the data that they read.
#pragma once

#include <string>
#include <vector>

#include "frontend/lua/generate/entry.hpp"

namespace ferry::lua {

struct NamedFunction {
  Live function;
  Interface interface;
};

/// Returns bitcode whose exports (interface/clang_frontend.hpp) are the functions, in order.
std::string build_standalone(State& state, const std::vector<NamedFunction>& functions);

}  // namespace ferry::lua
