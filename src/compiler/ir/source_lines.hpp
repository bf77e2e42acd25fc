// Where in the user's source an instruction came from.
#pragma once

#include <string>

namespace llvm {
class DILocation;
class Function;
class Instruction;
}  // namespace llvm

namespace ferry::compiler {

/// False for system headers and ferry's own, where a line means little to the user.
bool is_users_code(const llvm::DILocation& location);

/// FILE:LINE.
std::string describe(const llvm::DILocation& location);

/// FILE:LINE of the innermost frame that is the user's, else of the innermost frame, else empty.
std::string source_line(const llvm::Instruction& instruction);

/// FILE:LINE where the first function of the user's that this one holds or calls begins, or empty.
std::string first_users_function(const llvm::Function& function);

}  // namespace ferry::compiler
