// Writes down what each function does that an item must not (format/openmp.hpp). Only the runtime sees all of
// a program's files, so it is the runtime that follows the calls.
#pragma once

#include <map>
#include <set>
#include <string>

#include <llvm/IR/PassManager.h>

namespace ferry::compiler::openmp {

/// `restraints` are more lines, each with those that it rests on.
std::string write_facts(llvm::Module& module, const std::map<std::string, std::set<std::string>>& restraints,
                        llvm::FunctionAnalysisManager& analyses);

}  // namespace ferry::compiler::openmp
