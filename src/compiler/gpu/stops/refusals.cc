#include "compiler/gpu/stops/refusals.hpp"

#include <fmt/format.h>

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ValueHandle.h>
#include <llvm/Support/Regex.h>

#include "compiler/gpu/stops/device_calls.hpp"
#include "compiler/ir/bitcode.hpp"
#include "compiler/ir/call_chains.hpp"
#include "compiler/ir/rewriting.hpp"
#include "compiler/library/gpu_mathematics.hpp"

namespace ferry::compiler {
namespace {

struct Problem {
  std::string what;  // completes "a GPU cannot ..."
  std::string remedy;
};

const char* remedy_for_call(const std::string& name) {
  static constexpr std::pair<const char*, const char*> remedies[] = {
      {"^(__isoc[0-9]*_)?(f?(open|close|read|write|seek|tell|flush|gets|getc|scanf|puts|putc|printf)(64)?|"
       "getchar|"
       "getline|stat|socket|connect|send|recv)$|^std::.*(stream|basic_file|basic_ios|ios_base|locale|endl|"
       "filesystem)",
       "Do input and output before or after the loop, and pass the data in"},
      {"^(system|popen|fork|exec.*|getenv|u?sleep|nanosleep|mmap|syscall)$",
       "Return a value that says what is needed, and act on it after the loop"},
      {"^dl(open|sym|close)$", "Load the library before the loop"},
      {"^std::(thread|condition_variable|__future)|^pthread_|^(omp|GOMP|__kmpc)_",
       "Items already run in parallel: do the work in order inside one"},
      {"(set|long)jmp", "Return an error value, or use C++ exceptions"},
      {"^(s?rand|s?random|[dlm]rand48)$|^std::random_device",
       "Give each item its own generator, seeded from its inputs"},
      {"^(time|clock|clock_gettime|gettimeofday)$|^std::chrono", "Read the clock before the loop"},
  };
  for (const auto& [pattern, remedy] : remedies) {
    if (llvm::Regex(pattern).match(name)) return remedy;
  }
  return "ferry has no code for it: if it is yours, pass its source file too, or build that with `ferry cc`";
}

class Finder {
 public:
  explicit Finder(Job& job) : job_(job), device_(defined_names(job.libraries.device)) {}

  std::optional<Problem> problem_of(const llvm::Instruction& instruction) const {
    for (const llvm::Value* operand : instruction.operands()) {
      if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(operand);
          variable && variable->isThreadLocal()) {
        return Problem{"use the thread_local variable " + name_of(*variable),
                       "Items can only read one, and one inside a function only once the caller has "
                       "initialised it. Make it a local variable"};
      }
    }
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call == nullptr) return std::nullopt;
    if (const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(call->getCalledOperand())) {
      return Problem{"run the x86 assembly \"" + assembly->getAsmString().str() + '"', "Write it in C"};
    }
    const auto* callee = llvm::dyn_cast<llvm::Function>(call->getCalledOperand());
    if (callee == nullptr || is_available(*callee)) return std::nullopt;
    const std::string name = name_of(*callee);
    return Problem{"call " + name + named_object(*call), remedy_for_call(name)};
  }

 private:
  std::string name_of(const llvm::GlobalValue& value) const {
    return readable_name(job_.importer.source_name(value));
  }

  bool is_available(const llvm::Function& function) const {
    const llvm::StringRef name = function.getName();
    return !function.isDeclaration() || function.isIntrinsic() || name.starts_with("ferry.word.") ||
           name == "ferry.frozen" || name.starts_with("ferry_device_") || name.starts_with("ferry_raise_") ||
           is_device_mathematics(name) || device_.contains(name);
  }

  /// As in "operator>> on std::cin".
  std::string named_object(const llvm::CallBase& call) const {
    for (const llvm::Value* argument : call.args()) {
      const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(argument);
      if (variable != nullptr && variable->isDeclaration() && !variable->isConstant())
        return " on " + name_of(*variable);
    }
    return "";
  }

  Job& job_;
  llvm::StringSet<> device_;
};

std::string describe(const Problem& problem, const CallChains::Chain& chain) {
  return fmt::format("{}a GPU cannot {}{}\n{}  {}; or run on the cpu device.",
                     chain.line.empty() ? "" : chain.line + ": ", problem.what,
                     chain.library.empty() ? "" : ", which " + chain.library + " needs", chain.frames,
                     problem.remedy);
}

bool raises(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return callee != nullptr && callee->isDeclaration() &&
         (callee->getName() == "ferry_device_raise" || callee->getName().starts_with("ferry_raise_"));
}

/// The abi::Lack, if this is a call that declines.
llvm::Value* declined_for(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return call != nullptr && call->getCalledOperand()->getName() == decline_name ? call->getArgOperand(0)
                                                                                : nullptr;
}

}  // namespace

void refuse_unsupported(Job& job, bool finally) {
  const Finder finder(job);
  const CallChains chains(*job.item);
  llvm::DenseMap<const llvm::Instruction*, std::string> unselectable;
  if (finally) {
    for (auto& [instruction, what] : job.target.find_unselectable(job.module))
      unselectable[instruction] = std::move(what);
  }

  // All are described before any is replaced, since a stop cuts off what follows it.
  struct Replacement {
    llvm::WeakVH instruction;
    abi::StopReason reason;
    llvm::Value* site;
    llvm::Value* lack = nullptr;
  };
  std::vector<Replacement> replacements;
  for (llvm::Function& function : job.module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      std::optional<Problem> problem = finder.problem_of(instruction);
      if (const auto found = unselectable.find(&instruction); found != unselectable.end()) {
        problem = {"do " + found->second, "Write it another way"};
      }
      if (problem) {
        const std::string text = chains.reaches(function) ? describe(*problem, chains.to(instruction)) : "";
        replacements.push_back({&instruction, abi::StopReason::refused, site_of(job, instruction, text)});
      } else if (finally && raises(instruction)) {
        llvm::Value* site = site_of(job, instruction);
        replacements.push_back({&instruction, abi::StopReason::raised, site});
      } else if (llvm::Value* lack = finally ? declined_for(instruction) : nullptr) {
        replacements.push_back({&instruction, abi::StopReason::refused, site_of(job, instruction), lack});
      }
    }
  }
  for (const Replacement& replacement : replacements) {
    if (replacement.instruction != nullptr) {
      replace_with_stop(*llvm::cast<llvm::Instruction>(replacement.instruction), replacement.reason,
                        replacement.site, replacement.lack);
    }
  }
}

}  // namespace ferry::compiler
