// Notes every path that Clang asks for, found or not: a new header earlier on the search path changes the
// result as much as an edited one does.
#pragma once

#include <map>

#include <llvm/Support/VirtualFileSystem.h>

#include "interface/clang_frontend.hpp"

namespace ferry::frontend {

class WatchedFiles : public llvm::vfs::ProxyFileSystem {
 public:
  WatchedFiles() : ProxyFileSystem(llvm::vfs::getRealFileSystem()) {}

  llvm::ErrorOr<llvm::vfs::Status> status(const llvm::Twine& path) override;
  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> openFileForRead(const llvm::Twine& path) override;

  std::vector<abi::Dependency> dependencies() const;

 private:
  std::map<std::string, abi::Dependency> seen_;
};

}  // namespace ferry::frontend
