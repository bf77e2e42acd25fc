// Runs passes by name, so that each can be timed and dumped.
//
// With FERRY_DUMP=DIR, a kernel's folder gets the IR at the main stages, and passes.txt lists each pass with
// its time. FERRY_DUMP_PASSES=NAME,NAME or =all adds the IR after those passes.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include <llvm/ADT/STLFunctionalExtras.h>

namespace llvm {
class Module;
}

namespace ferry::compiler {

/// A row of a pipeline. tests/passes runs one alone, on a file of IR.
template <class State>
struct Pass {
  std::string_view name;
  void (*run)(State&);
};

class PassLog {
 public:
  /// Receives the name and the text of each file. Without one, nothing is recorded.
  using Observer = std::function<void(std::string_view name, std::string_view text)>;
  explicit PassLog(Observer observer = {}) : observer_(std::move(observer)) {}

  void run(std::string_view name, const llvm::Module& module, llvm::function_ref<void()> pass);

  template <class State>
  void run(std::span<const Pass<State>> passes, const llvm::Module& module, State& state) {
    for (const Pass<State>& pass : passes) run(pass.name, module, [&] { pass.run(state); });
  }

  bool is_observed() const { return observer_ != nullptr; }
  void show(std::string_view file, std::string_view text) const;
  void show(std::string_view stage, const llvm::Module& module) const;
  void show_times() const;

 private:
  Observer observer_;
  unsigned count_ = 0;
  std::string times_;
};

}  // namespace ferry::compiler
