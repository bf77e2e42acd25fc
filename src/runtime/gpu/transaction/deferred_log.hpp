// What items left for the host to do at commit (format/deferred.hpp).
#pragma once

#include <vector>

#include "format/waiting.hpp"
#include "runtime/gpu/mirror/changes.hpp"

namespace ferry::runtime {

class DeferredLog {
 public:
  explicit DeferredLog(std::vector<std::byte> records) : records_(std::move(records)) {}
  DeferredLog(DeferredLog&&) = default;
  DeferredLog& operator=(const DeferredLog&) = delete;
  /// Gives back any guards that are still held.
  ~DeferredLog();

  std::vector<abi::LockRecord> locks() const;
  /// Takes the host's guard of each static that the loop initialised, and keeps the guards out of the
  /// changes. False if a host thread has initialised one meanwhile.
  bool acquire_statics(Changes& changes);
  /// Runs once the changes are committed.
  void replay();

 private:
  std::vector<std::byte> records_;
  std::vector<abi::Address> held_guards_;
};

}  // namespace ferry::runtime
