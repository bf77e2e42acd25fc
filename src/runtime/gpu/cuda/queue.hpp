// A GPU's streams and events, and copies of ordinary memory through them.
//
// The driver copies such memory at a fraction of the bus's speed, and pinning it is slower still. So long
// copies pass through small pinned buffers, which several threads fill at once.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <mutex>

#include "runtime/gpu/backend/backend.hpp"
#include "runtime/gpu/cuda/launcher.hpp"

namespace ferry::runtime::cuda {

/// Makes the context the thread's. In the default mode, a thread's wait or allocation would ruin any capture
/// of a graph that the application has under way.
class InContext {
 public:
  explicit InContext(Handle context) : pushed_(driver().push_context(context)) {
    driver().exchange_capture_mode(&capture_mode_);
  }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() {
    driver().exchange_capture_mode(&capture_mode_);
    Handle popped = nullptr;
    if (pushed_ == 0) driver().pop_context(&popped);
  }

  Result result() const { return pushed_; }

 private:
  Result pushed_;
  int capture_mode_ = relaxed_capture_mode;
};

/// It is made on first use, in the current context.
class Event {
 public:
  explicit Event(bool keeps_time = false) : keeps_time_(keeps_time) {}
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event();

  /// For when its context is gone.
  void abandon() { handle_ = nullptr; }
  void record(Handle stream);
  void hold_back(Handle stream) const;
  void wait() const;
  bool has_passed() const { return driver().query_event(handle_) == 0; }
  double seconds_since(const Event& earlier) const;

 private:
  Handle handle_ = nullptr;
  bool keeps_time_;
};

/// Two events around a kernel.
struct Timer {
  Event started{true};
  Event ended{true};

  void abandon() { started.abandon(), ended.abandon(); }
  double seconds() const { return ended.seconds_since(started); }
};

class Queue {
 public:
  explicit Queue(Handle context);

  Handle context() const { return context_; }
  /// The stream whose order kernels and copies keep, for something to be added to it.
  Handle add() {
    launcher_.send_held();
    busy_ = true;
    return stream_;
  }
  /// For a kernel to be added.
  Launcher& add_kernel() {
    busy_ = true;
    return launcher_;
  }
  /// A guess, since another thread may be fetching an array.
  bool is_busy() const { return busy_; }
  /// `doing` completes "the GPU failed to ...".
  void wait(const char* doing);

  /// The host may change its bytes when these return, though they may not have arrived.
  void upload(Address to, const void* from, std::uint64_t size);
  std::uint64_t upload_readable(Address to, Address from, std::uint64_t size);
  void download(void* to, Address from, std::uint64_t size);
  /// Pinned memory that kernels write to directly, so that downloading it is only a wait.
  Address mailbox() const { return address_of(mailbox_); }

  /// Copies both ways while kernels run. `start` adds a batch's kernel. Returns the kernels' seconds.
  double overlap(std::span<const Batch> batches, const std::function<void(const Batch&)>& start);

 private:
  class Overlap;

  struct Stage {
    void* memory = nullptr;
    Event free;

    /// Returns how much it could read.
    std::uint64_t upload(const Copy& copy, Handle stream);
    void download(const Copy& copy, Handle stream);
  };

  /// A thread fills one stage while its other travels.
  struct Copier {
    std::array<Stage, 2> stages;
    unsigned turn = 0;
    std::mutex in_use;
  };
  static constexpr int copier_count = 16;

  struct HeldStage {
    std::unique_lock<std::mutex> lock;
    Stage& stage;
  };
  HeldStage next_stage();
  void in_pieces(const Copy& whole, const std::function<void(Stage&, const Copy&)>& copy);

  Handle context_;
  Handle stream_;
  Launcher launcher_{driver(), stream_};
  Handle up_stream_ = nullptr;
  Handle down_stream_ = nullptr;
  void* mailbox_ = nullptr;
  std::atomic<bool> busy_ = false;
  std::array<Copier, copier_count> copiers_;
};

}  // namespace ferry::runtime::cuda
