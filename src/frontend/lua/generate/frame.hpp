// Translates one function's bytecode.
#pragma once

#include "frontend/lua/generate/calls.hpp"

namespace ferry::lua {

/// The function is the last on the emitter's stack. `arguments` start with the closure. Every path ends in
/// the activation.
void emit_frame(Emitter& e, Activation& activation, const Values& arguments);

}  // namespace ferry::lua
