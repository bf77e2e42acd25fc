// Runs Clang, in this process, on one file.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <llvm/ADT/IntrusiveRefCntPtr.h>

#include "interface/signature.hpp"

namespace llvm {
class LLVMContext;
class Module;
namespace vfs {
class FileSystem;
}
}  // namespace llvm

namespace ferry::frontend {

/// An appending array of each signature's function and body, so that linking joins those of all files in
/// order.
inline constexpr const char* file_exports_name = "ferry.exports";

struct CompiledFile {
  std::unique_ptr<llvm::Module> module;  // unoptimised; null after an error
  std::vector<abi::Signature> signatures;
  std::string diagnostics;
};

/// `command` is a Clang command line for the file.
CompiledFile compile_file(const std::vector<std::string>& command,
                          const llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem>& driver_files,
                          const llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem>& source_files,
                          llvm::LLVMContext& context);

}  // namespace ferry::frontend
