#include "compiler/item/thread_needs.hpp"

#include <fmt/format.h>

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

#include "compiler/ir/rewriting.hpp"
#include "compiler/ir/source_lines.hpp"
#include "compiler/item/argument_words.hpp"
#include "compiler/item/thread_writes.hpp"
#include "compiler/library/calls.hpp"
#include "compiler/unit/symbol_facts.hpp"
#include "ferry/error.hpp"

namespace ferry::compiler {
namespace {

bool starts_with_any(llvm::StringRef name, std::initializer_list<const char*> prefixes) {
  return llvm::any_of(prefixes, [&](const char* prefix) { return name.starts_with(prefix); });
}

/// Its result depends on what the calling thread has set, or on its place in an OpenMP team.
bool asks_about_caller(llvm::StringRef name) {
  if (name == "pthread_getspecific" || name == "pthread_setspecific" || name == "tss_get" ||
      name == "tss_set")
    return true;
  const bool suits_any_thread =
      name.ends_with("_lock") ||
      starts_with_any(name, {"omp_get_wti", "omp_get_num_procs", "__kmpc_global_thread_num",
                             "__kmpc_critical", "__kmpc_end_critical", "__kmpc_flush", "__kmpc_atomic"});
  return starts_with_any(name, {"omp_", "__kmpc_", "GOMP_"}) && !suits_any_thread;
}

/// Declared `const`, so that lanes would seem free to share them.
bool names_thread(llvm::StringRef name) {
  return name == "pthread_self" || name == "thrd_current" || name.starts_with("llvm.thread.pointer");
}

std::string deed_at(const llvm::Instruction& instruction, const std::string& deed) {
  const std::string line = source_line(instruction);
  return (line.empty() ? "the loop" : line) + " " + deed;
}

abi::Unseen unseen_behind(const Job& job, const llvm::CallBase& call,
                          const llvm::TargetLibraryInfo& library) {
  if (call.isInlineAsm() || call.doesNotReturn()) return abi::Unseen::never;
  const auto* callee = llvm::dyn_cast<llvm::Function>(call.getCalledOperand());
  if (callee == nullptr) return abi::Unseen::through_pointers;
  if (!callee->isDeclaration() || callee->isIntrinsic()) return abi::Unseen::never;
  const std::string name = job.importer.source_name(*callee);
  llvm::LibFunc known{};
  if (!library.getLibFunc(name, known) && !is_arithmetic(call) &&
      !starts_with_any(name, {"ferry", "_ZN5ferry", "__", "_ZSt", "_ZNS", "_ZNKS", "pthread_", "omp_"})) {
    return abi::Unseen::by_name;
  }
  const auto is_callback = [](const llvm::Value* argument) {
    return argument->getName().starts_with("ferry.address.");
  };
  return llvm::any_of(call.args(), is_callback) && !name.ends_with("atexit") ? abi::Unseen::through_pointers
                                                                             : abi::Unseen::never;
}

ThreadNeeds examine_calls(const Job& job) {
  const llvm::TargetLibraryInfoImpl host(job.module.getTargetTriple());
  const llvm::TargetLibraryInfo library(host);
  ThreadNeeds needs;
  for (const llvm::Function& function : job.module) {
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call == nullptr) continue;
      needs.unseen = std::max(needs.unseen, unseen_behind(job, *call, library));
      const llvm::StringRef name = library_callee(*call);
      if (needs.needs_caller || !(asks_about_caller(name) || names_thread(name))) continue;
      needs.needs_caller = asks_about_caller(name);
      needs.scalar = deed_at(*call, name.starts_with("__kmpc_") ? "has an OpenMP construct"
                                    : needs.needs_caller        ? "calls " + name.str()
                                                                : "asks which thread it is on");
    }
  }
  return needs;
}

/// Makes what the kernel assumes of the caller's guards a condition of it.
void depend_on_guards(Job& job) {
  for (const auto& [address, variable] : job.importer.threads().all()) {
    if (!variable.is_set) continue;
    if (variable.initialises) {
      add_guard(job, {.value = {.symbol = variable.copy()}, .mask = 0});  // always true, but names it
      continue;
    }
    if (job.words.size() == abi::max_words)
      throw Error(Cause::code, "the loop uses too many variables for one kernel; split it");
    const auto word = static_cast<std::uint32_t>(job.words.size());
    job.kernel.recipe.steps.push_back({{.symbol = variable.copy()}, 1, false});
    job.words.push_back(*variable.is_set);
    add_guard(job, {.value = {.terms = {{word}}}, .equal = !*variable.is_set});
  }
}

void settle_for_gpu(const Job& job, const ThreadWrites& writes) {
  ThreadSharing sharing = job.importer.threads().sharing();
  const std::size_t before = sharing.written.size();
  for (const auto& write : writes) sharing.written.insert(write.first);
  if (sharing.written.size() != before) throw sharing;  // NOLINT(*-exception-baseclass, *-by-reference)
}

void settle_for_cpu(const Job& job, const ThreadWrites& writes, ThreadNeeds& needs) {
  const ThreadVariables& threads = job.importer.threads();
  ThreadSharing sharing = threads.sharing();
  for (const auto& [address, instruction] : writes) {
    const ThreadVariable& variable = threads.all().at(address);
    if (variable.is_scratch) {
      sharing.extent = std::max(sharing.extent, ThreadSharing::all_but_scratch);
    } else if (sharing.needs_caller.empty()) {
      sharing.needs_caller = deed_at(
          *instruction,
          is_guard(variable.source_name)
              ? "initialises a thread_local variable"
              : fmt::format("may write the thread_local variable {}, which is not one function's scratch",
                            llvm::demangle(variable.source_name)));
    }
  }
  // Code that the kernel cannot see uses each thread's own copy, so the kernel must too.
  if (!sharing.needs_caller.empty() || needs.unseen != abi::Unseen::never)
    sharing.extent = ThreadSharing::none;
  const auto is_wrongly_shared = [&](const ThreadVariable& variable) {
    const bool may_be_shared = sharing.extent == ThreadSharing::all_but_scratch && !variable.is_scratch;
    return variable.is_shared && !may_be_shared && is_used(job, variable);
  };
  if (sharing.extent != threads.sharing().extent &&
      llvm::any_of(llvm::make_second_range(threads.all()), is_wrongly_shared)) {
    throw sharing;  // NOLINT(*-exception-baseclass, *-by-reference)
  }
  if (sharing.needs_caller.empty()) return;
  needs.needs_caller = true;
  needs.scalar = sharing.needs_caller;
}

}  // namespace

ThreadNeeds settle_thread_variables(Job& job) {
  const ThreadWrites writes = find_thread_writes(job);
  ThreadNeeds needs;
  if (job.on_cpu()) {
    needs = examine_calls(job);
    settle_for_cpu(job, writes, needs);
  } else {
    settle_for_gpu(job, writes);
  }
  depend_on_guards(job);
  return needs;
}

void export_thread_needs(llvm::Module& module, const ThreadNeeds& needs) {
  llvm::LLVMContext& context = module.getContext();
  if (needs.needs_caller)
    define_export(module, abi::needs_caller_name, llvm::ConstantDataArray::getString(context, needs.scalar));
  define_export(module, abi::unseen_name,
                llvm::ConstantInt::get(llvm::Type::getInt8Ty(context), static_cast<int>(needs.unseen)));
}

}  // namespace ferry::compiler
