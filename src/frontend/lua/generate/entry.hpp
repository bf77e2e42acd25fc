// Turns a live Lua function into an LLVM module, with the symbols of format/lua.hpp.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "ferry/shape.hpp"
#include "frontend/lua/generate/inference.hpp"
#include "frontend/lua/model/snapshot.hpp"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace ferry::lua {

constexpr std::int64_t most_items = std::int64_t{1} << 40;

/// The C signature that the function gets. Its shapes are numbers and booleans.
struct Interface {
  std::vector<detail::Shape> parameters;
  std::optional<detail::Shape> result;  // if absent, whichever of bool, double and 64-bit integers it returns
  bool takes_index = false;             // its one argument is the item's number from 1, and has no column
  const Prototype* origin = nullptr;    // the user's function, if what is compiled only wraps it
  /// Its results are summed or reduced. So, as in LuaJIT's arithmetic, one 64-bit integer among them makes
  /// all such, and such a parameter stays one.
  bool combines = false;
};

struct Generated {
  std::shared_ptr<llvm::LLVMContext> context;
  std::shared_ptr<llvm::Module> module;  // not optimised, and without the run-time functions
  std::vector<Site> sites;               // a site's code is its place from 1, or minus that
  detail::Shape result{};
};

/// Afterwards the snapshot holds what the code reads, ready to be made into an image.
Generated generate(Snapshot& snapshot, const Live& function, const Interface& interface);

}  // namespace ferry::lua
