#include "frontend/clang/watched_files.hpp"

namespace ferry::frontend {

using abi::Dependency;

llvm::ErrorOr<llvm::vfs::Status> WatchedFiles::status(const llvm::Twine& path) {
  auto found = ProxyFileSystem::status(path);
  seen_.try_emplace(path.str(),
                    Dependency{path.str(), found ? Dependency::present : Dependency::missing, {}});
  return found;
}

llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> WatchedFiles::openFileForRead(const llvm::Twine& path) {
  // Read before Clang reads. If the file changes in between, the entry then looks stale, not current.
  if (const auto found = status(path); found && found->isRegularFile()) {
    Dependency& dependency = seen_[path.str()];
    if (const auto text = llvm::MemoryBuffer::getFile(path); text && dependency.state != Dependency::read) {
      dependency = {path.str(), Dependency::read, (*text)->getBuffer().str()};
    }
  }
  return ProxyFileSystem::openFileForRead(path);
}

std::vector<Dependency> WatchedFiles::dependencies() const {
  std::vector<Dependency> all;
  all.reserve(seen_.size());
  for (const auto& [path, dependency] : seen_) all.push_back(dependency);
  return all;
}

}  // namespace ferry::frontend
