// A function's registers, and their types at the point that is being emitted.
//
// While closures share a register, its value lives in a cell, as it does in one of LuaJIT's upvalues. Each
// such register has a companion that holds the cell, or nil.
#pragma once

#include <set>

#include "frontend/lua/generate/emitter.hpp"

namespace ferry::lua {

class Registers {
 public:
  Registers(Emitter& e, const Prototype& prototype);

  Value get(int index);
  void set(int index, const Value& value);
  /// Records what a test has shown.
  void narrow(int index, const Type& type);

  /// The register's cell, which is made if there is none.
  Value share(int index);
  /// Leaves the cells of this register and those above it to their closures.
  void close(int first);

  void leave_block(std::vector<Fact>& successor);
  void enter_block(const std::vector<Fact>& facts);
  const std::vector<Type>& types() const { return types_; }
  void restore(std::vector<Type> types);

 private:
  Value read(int index);
  void write(int index, const Value& value);

  Emitter& e_;
  std::map<int, int> companions_;
  std::vector<Type> types_;
  std::vector<std::optional<Variable>> variables_;
  std::vector<std::optional<Value>> written_;  // in this block, which keeps constants in sight
};

}  // namespace ferry::lua
