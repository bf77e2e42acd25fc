// What items need of the thread that runs them.
//
// Items that only read a thread variable read the caller's copy, on every device. On the CPU, each thread has
// its own copy of scratch (symbol_facts.hpp). Items that write any other thread variable, or ask OpenMP about
// their thread, get what a serial loop would give only by running on the calling thread.
#pragma once

#include <string>

#include "compiler/item/job.hpp"

namespace ferry::compiler {

struct ThreadNeeds {
  std::string scalar;  // why lanes cannot share a thread, if they cannot
  bool needs_caller = false;
  abi::Unseen unseen = abi::Unseen::never;
};

/// Runs on optimised code, once nothing more can be called. Throws the ThreadSharing to compile again with,
/// if the job has shared too much. On a GPU the result is empty.
ThreadNeeds settle_thread_variables(Job& job);

/// Defines what interface/compiler.hpp says that a CPU kernel may export.
void export_thread_needs(llvm::Module& module, const ThreadNeeds& needs);

}  // namespace ferry::compiler
