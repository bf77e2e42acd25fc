#include "compiler/ir/call_chains.hpp"

#include <fmt/format.h>

#include <deque>

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

#include "compiler/ir/source_lines.hpp"

namespace ferry::compiler {
namespace {

/// The arguments of an expression template can fill a screen.
std::string without_long_arguments(std::string_view name) {
  constexpr std::size_t longest = 100;
  if (name.size() <= longest) return std::string(name);
  std::string shorter;
  int depth = 0;
  for (const char letter : name) {
    const bool is_operator = shorter.ends_with("operator") || shorter.ends_with("operator<");
    if (letter == '>' && depth == 1) shorter += "...";
    if (letter == '>' && depth > 0) --depth;
    if (depth == 0) shorter += letter;
    if (letter == '<' && !is_operator) ++depth;
  }
  return shorter;
}

}  // namespace

std::string readable_name(llvm::StringRef symbol) {
  const std::string mangled = symbol.str();
  llvm::ItaniumPartialDemangler parts;
  if (parts.partialDemangle(mangled.c_str()) || !parts.isFunction()) return llvm::demangle(mangled);
  const std::unique_ptr<char, decltype(&std::free)> name(parts.getFunctionName(nullptr, nullptr), std::free);
  return without_long_arguments(name.get());
}

std::string describe_callers(const llvm::Instruction& instruction) {
  const auto is_users = [](const llvm::Instruction& at) {
    return at.getDebugLoc() && is_users_code(*at.getDebugLoc());
  };
  std::string frames;
  llvm::SmallPtrSet<const llvm::Function*, 8> seen;
  for (const llvm::Instruction* at = &instruction; at != nullptr;) {
    const llvm::Function& function = *at->getFunction();
    seen.insert(&function);
    if (is_users(*at)) {
      frames += fmt::format("\n    {} {} at {}", frames.empty() ? "in" : "called from",
                            readable_name(function.getName()), describe(*at->getDebugLoc()));
    }
    at = nullptr;
    for (const llvm::User* user : function.users()) {
      const auto* call = llvm::dyn_cast<llvm::CallBase>(user);
      if (call == nullptr || seen.contains(call->getFunction())) continue;
      at = call;
      if (is_users(*call)) break;
    }
  }
  return frames;
}

CallChains::CallChains(const llvm::Function& item) {
  callers_[&item] = nullptr;
  for (std::deque<const llvm::Function*> pending{&item}; !pending.empty(); pending.pop_front()) {
    for (const llvm::Instruction& instruction : llvm::instructions(*pending.front())) {
      const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      const auto* callee =
          call != nullptr ? llvm::dyn_cast<llvm::Function>(call->getCalledOperand()) : nullptr;
      if (callee != nullptr && callers_.try_emplace(callee, call).second) pending.push_back(callee);
    }
  }
}

CallChains::Chain CallChains::to(const llvm::Instruction& instruction) const {
  Chain chain;
  for (const llvm::Instruction* at = &instruction; at != nullptr; at = callers_.lookup(at->getFunction())) {
    for (const llvm::DILocation* frame = at->getDebugLoc().get(); frame != nullptr;
         frame = frame->getInlinedAt()) {
      const llvm::DISubprogram& function = *frame->getScope()->getSubprogram();
      const std::string name = function.getLinkageName().empty() ? function.getName().str()
                                                                 : readable_name(function.getLinkageName());
      if (is_users_code(*frame)) {
        chain.frames += fmt::format("    {} {} at {}\n", chain.line.empty() ? "in" : "called from", name,
                                    describe(*frame));
        if (chain.line.empty()) chain.line = describe(*frame);
      } else if (chain.line.empty() && frame->getLine() != 0) {
        chain.library = name;
      }
    }
  }
  return chain;
}

}  // namespace ferry::compiler
