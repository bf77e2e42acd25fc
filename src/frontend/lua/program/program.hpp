// A compiled Lua function, loaded into this process.
#pragma once

#include <functional>
#include <memory>

#include "ferry/error.hpp"
#include "ferry/loop.hpp"
#include "format/lua.hpp"
#include "frontend/lua/generate/entry.hpp"

namespace ferry::runtime {
class Library;
}

namespace ferry::lua {

/// Why an item stopped.
struct Failure {
  std::string message;
  std::optional<std::vector<double>> inputs;
};

/// As `generate`, on a stack that is large enough for it.
Generated translate(Snapshot& snapshot, const Live& function, const Interface& interface);

class Program {
 public:
  /// `raise` must throw. It is called on whichever thread the item ran on.
  Program(Generated generated, const Interface& interface, std::function<void(const Failure&)> raise);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// Points the code at an image of the snapshot that it was generated from, or of one just like it.
  void attach(const void* const* roots) { link_->roots = roots; }

  void* address() const;
  detail::Body body() const;
  detail::Shape result() const { return result_; }
  /// What the function can reach and ferry does not compile.
  std::vector<std::string> refusals() const;

 private:
  std::vector<Site> sites_;
  detail::Shape result_;
  std::size_t parameter_count_;
  std::function<void(const Failure&)> raise_;
  std::unique_ptr<runtime::Library> library_;
  abi::LuaLink* link_;
};

/// The function's names for its first `count` arguments. Those that it does not name are arg1 and so on.
std::vector<std::string> parameter_names(State& state, const Live& function, std::size_t count);

/// The message, with the item's inputs under the function's names for them.
Error explain(State& state, const Live& function, const Failure& failure);

}  // namespace ferry::lua
