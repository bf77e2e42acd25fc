// Gives items on the CPU their caller's thread variables where the compiler cannot: in the program's own
// machine code, which uses the copies of whichever thread runs it.
//
// Variables that hold only numbers are copied to each thread. If the caller has set any other, or the first
// item changes one, the calling thread runs every item.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/threads/sharing.hpp"
#include "runtime/code/library.hpp"
#include "runtime/kernels/device.hpp"
#include "runtime/kernels/kernel.hpp"

struct link_map;  // NOLINT(readability-identifier-naming): the dynamic linker's

namespace ferry::runtime {

/// While one exists, its thread promises that nothing which its loops call through a pointer depends on the
/// thread that runs it.
class FreeOfThreads {
 public:
  explicit FreeOfThreads(bool is_so);
  FreeOfThreads(const FreeOfThreads&) = delete;
  FreeOfThreads& operator=(const FreeOfThreads&) = delete;
  ~FreeOfThreads();

 private:
  bool outer_;
};

class CallersState {
 public:
  /// Runs the items of a request, on as many threads as it says.
  using Share = std::function<void(const LaunchRequest&, const RunPiece&)>;

  CallersState(Kernel& kernel, const Library& library);
  /// For a loop with no kernel.
  explicit CallersState(detail::Body body);

  void run(const LaunchRequest& request, Report& report, const RunPiece& items, const Share& share) const;

  /// Whether an item may sleep until another thread has done something.
  bool may_block() const { return may_block_; }

 private:
  bool is_idle() const;
  void add_foreign(Address code);

  std::string needs_caller_;
  bool may_block_ = false;
  abi::Unseen unseen_ = abi::Unseen::never;
  std::vector<std::uint32_t> scratch_names_;  // of variables that another file could name
  std::vector<const link_map*> foreign_;      // objects whose code has no IR, and so unlisted variables
};

}  // namespace ferry::runtime
