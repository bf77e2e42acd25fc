// Writes down what each function does that an item must not (format/openmp.hpp). Only the runtime sees all of
// a program's files, so it is the runtime that follows the calls.
#pragma once

#include <string>

namespace llvm {
class Module;
}

namespace ferry::compiler::openmp {

std::string write_facts(llvm::Module& module);

}  // namespace ferry::compiler::openmp
