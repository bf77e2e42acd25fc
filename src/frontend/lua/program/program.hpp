// A compiled Lua function, loaded into this process.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "ferry/error.hpp"
#include "ferry/loop.hpp"
#include "format/lua.hpp"
#include "frontend/lua/generate/entry.hpp"

namespace ferry::runtime {
class Library;
class StandIn;
}  // namespace ferry::runtime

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
  void attach(const void* const* roots);

  void* address() const;
  detail::Body body() const;
  detail::Shape result() const { return result_; }
  /// What the function can reach and ferry does not compile.
  std::vector<std::string> refusals() const;

 private:
  void load(llvm::Module& module);
  void adopt(runtime::Library& library);

  std::vector<Site> sites_;
  detail::Shape result_;
  std::size_t parameter_count_;
  std::function<void(const Failure&)> raise_;
  abi::LuaLink link_{};
  std::atomic<abi::LuaLink*> native_link_ = nullptr;  // a copy, once there is native code
  std::unique_ptr<runtime::StandIn> stand_in_;
  std::unique_ptr<runtime::Library> library_;  // unless it has a stand-in
  void* const* exports_ = nullptr;
};

/// The function's names for its first `count` arguments. Those that it does not name are arg1 and so on.
std::vector<std::string> parameter_names(State& state, const Live& function, std::size_t count);

/// The message, with the item's inputs under the function's names for them.
Error explain(State& state, const Live& function, const Failure& failure);

}  // namespace ferry::lua
