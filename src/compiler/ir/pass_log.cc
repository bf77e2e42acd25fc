#include "compiler/ir/pass_log.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cstdlib>

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Module.h>

namespace ferry::compiler {
namespace {

bool wants_dump(llvm::StringRef pass) {
  const llvm::StringRef wanted = std::getenv("FERRY_DUMP_PASSES");
  return wanted == "all" || llvm::is_contained(llvm::split(wanted, ','), pass);
}

}  // namespace

void PassLog::run(std::string_view name, const llvm::Module& module, llvm::function_ref<void()> pass) {
  if (!is_observed()) return pass();
  const auto start = std::chrono::steady_clock::now();
  pass();
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  times_ +=
      fmt::format("{:3} {:<22} {:9.3f} {:12}\n", ++count_, name, time.count(), module.getInstructionCount());
  if (wants_dump(name)) show(fmt::format("pass-{:03}-{}", count_, name), module);
}

void PassLog::show(std::string_view file, std::string_view text) const {
  if (is_observed()) observer_(file, text);
}

void PassLog::show(std::string_view stage, const llvm::Module& module) const {
  if (!is_observed()) return;
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream, nullptr);
  show(std::string(stage) + ".ll", text);
}

void PassLog::show_times() const {
  if (is_observed())
    show("passes.txt", fmt::format("    {:<22} {:>9} {:>12}\n{}", "pass", "ms", "instructions", times_));
}

}  // namespace ferry::compiler
