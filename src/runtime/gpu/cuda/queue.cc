#include "runtime/gpu/cuda/queue.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>
#include <thread>

#include "base/process/host_memory.hpp"
#include "base/threads/sharing.hpp"
#include "ferry/error.hpp"

namespace ferry::runtime::cuda {
namespace {

constexpr std::uint64_t stage_size = 2 << 20;
constexpr std::uint64_t least_piece = 256 << 10;
constexpr std::uint64_t staged_from = 2 * least_piece;

/// Pieces end at multiples of their size on the device, so none spans two of its mappings.
std::vector<Copy> cut(const Copy& whole, std::uint64_t size) {
  std::vector<Copy> pieces;
  for (std::uint64_t done = 0; done < whole.size; done += pieces.back().size) {
    const Address at = whole.device + done;
    pieces.push_back(
        {whole.host + done, at, std::min(size - at % size, whole.size - done), whole.is_readable});
  }
  return pieces;
}

Handle create_stream(Handle context) {
  const InContext in_context(context);
  Handle stream = nullptr;
  check(driver().create_stream(&stream, stream_non_blocking), "make a stream");
  return stream;
}

}  // namespace

Event::~Event() {
  if (handle_ != nullptr) driver().destroy_event(handle_);
}

void Event::record(Handle stream) {
  if (handle_ == nullptr)
    check(driver().create_event(&handle_, keeps_time_ ? 0 : event_without_time), "make an event");
  check(driver().record_event(handle_, stream), "record an event");
}

void Event::hold_back(Handle stream) const {
  check(driver().wait_in_stream(stream, handle_, 0), "order its work");
}

void Event::wait() const {
  if (handle_ != nullptr) check(driver().wait_for_event(handle_), "copy");
}

double Event::seconds_since(const Event& earlier) const {
  float milliseconds = 0;
  check(driver().elapsed_milliseconds(&milliseconds, earlier.handle_, handle_), "time the kernel");
  return milliseconds / 1e3;
}

std::uint64_t Queue::Stage::upload(const Copy& copy, Handle stream) {
  std::uint64_t read = copy.size;
  if (copy.is_readable) {
    std::memcpy(memory, reinterpret_cast<const void*>(copy.host), copy.size);
  } else {
    read = read_host(copy.host, memory, copy.size);
  }
  check(driver().upload(copy.device, memory, read, stream), "copy");
  free.record(stream);
  return read;
}

void Queue::Stage::download(const Copy& copy, Handle stream) {
  check(driver().download(memory, copy.device, copy.size, stream), "copy");
  free.record(stream);
  free.wait();
  std::memcpy(reinterpret_cast<void*>(copy.host), memory, copy.size);
}

Queue::Queue(Handle context) : context_(context), stream_(create_stream(context)) {
  const InContext in_context(context_);
  check(driver().allocate_pinned(&mailbox_, detail::Card::mailbox_bytes, 0), "pin memory");
}

void Queue::wait(const char* doing) {
  launcher_.send_held();
  launcher_.end_burst();
  busy_ = false;
  check(driver().wait(stream_), doing);
}

Queue::HeldStage Queue::next_stage() {
  thread_local int usual = 0;
  while (!copiers_[usual].in_use.try_lock()) usual = (usual + 1) % copier_count;
  Copier& copier = copiers_[usual];
  std::unique_lock lock(copier.in_use, std::adopt_lock);
  Stage& stage = copier.stages.at(copier.turn);
  // Pinning is slow, so the second stage waits until it is needed.
  if (stage.memory != nullptr && !stage.free.has_passed()) copier.turn ^= 1;
  Stage& chosen = copier.stages.at(copier.turn);
  if (chosen.memory == nullptr) check(driver().allocate_pinned(&chosen.memory, stage_size, 0), "pin memory");
  chosen.free.wait();
  return {std::move(lock), chosen};
}

// The pieces share one stream, so they arrive one by one. On a stream each they would all arrive at once, and
// the bus and the threads would take turns to be idle.
void Queue::in_pieces(const Copy& whole, const std::function<void(Stage&, const Copy&)>& copy) {
  const std::vector<Copy> pieces =
      cut(whole, std::clamp(std::bit_floor(whole.size / copier_count), least_piece, stage_size));
  const auto copy_piece = [&](std::size_t k) {
    const InContext in_context(context_);
    copy(next_stage().stage, pieces[k]);
  };
  parallel_for(pieces.size(), copy_piece, copier_count);
}

void Queue::upload(Address to, const void* from, std::uint64_t size) {
  if (size < staged_from) return check(driver().upload(to, from, size, add()), "copy");
  in_pieces({reinterpret_cast<Address>(from), to, size, true},
            [&](Stage& stage, const Copy& piece) { stage.upload(piece, add()); });
}

std::uint64_t Queue::upload_readable(Address to, Address from, std::uint64_t size) {
  if (size < staged_from) {
    const auto bytes = std::make_unique_for_overwrite<std::byte[]>(size);
    const std::uint64_t read = read_host(from, bytes.get(), size);
    if (read != 0) upload(to, bytes.get(), read);
    return read;
  }
  std::atomic<std::uint64_t> readable = size;
  in_pieces({from, to, size, false}, [&](Stage& stage, const Copy& piece) {
    const std::uint64_t read = stage.upload(piece, add());
    const std::uint64_t end = piece.host - from + read;
    for (std::uint64_t known = readable; read < piece.size && end < known;)
      readable.compare_exchange_weak(known, end);
  });
  return readable;
}

void Queue::download(void* to, Address from, std::uint64_t size) {
  if (from == mailbox()) {
    wait("run the kernel");
    std::memcpy(to, mailbox_, size);
    return;
  }
  if (size < staged_from) {
    check(driver().download(to, from, size, add()), "copy");
    return wait("copy");
  }
  launcher_.send_held();
  in_pieces({reinterpret_cast<Address>(to), from, size},
            [&](Stage& stage, const Copy& piece) { stage.download(piece, stream_); });
}

/// Each thread takes a piece of results if one is ready, and otherwise a piece of inputs.
class Queue::Overlap {
 public:
  Overlap(Queue& queue, std::span<const Batch> batches, const std::function<void(const Batch&)>& start)
      : queue_(queue), batches_(batches), start_(start), timers_(batches.size()), unsent_(batches.size()) {
    for (std::size_t batch = 0; batch < batches.size(); ++batch) {
      for (const Copy& copy : batches[batch].up) {
        for (const Copy& piece : cut(copy, stage_size)) up_.push_back({piece, batch}), ++unsent_[batch];
      }
      for (const Copy& copy : batches[batch].down) {
        for (const Copy& piece : cut(copy, stage_size)) down_.push_back({piece, batch});
      }
    }
    start_ready_kernels();
  }

  void work() {
    while (!sharing_has_failed()) {
      std::unique_lock lock(mutex_);
      const bool has_inputs = next_up_ < up_.size();
      if (!has_inputs && next_down_ == down_.size()) return;
      const Piece* results = next_down_ < down_.size() ? &down_[next_down_] : nullptr;
      if (results != nullptr && results->batch < started_ &&
          (!has_inputs || timers_[results->batch].ended.has_passed())) {
        ++next_down_;
        lock.unlock();
        timers_[results->batch].ended.hold_back(queue_.down_stream_);
        queue_.next_stage().stage.download(results->copy, queue_.down_stream_);
      } else if (has_inputs) {
        const Piece& inputs = up_[next_up_++];
        lock.unlock();
        send(inputs);
      } else {
        lock.unlock();
        std::this_thread::yield();  // another thread is sending the last inputs
      }
    }
  }

  double kernel_seconds() const {
    double seconds = 0;
    for (const Timer& timer : timers_) seconds += timer.seconds();
    return seconds;
  }

 private:
  struct Piece {
    Copy copy;
    std::size_t batch;
  };

  void send(const Piece& inputs) {
    if (queue_.next_stage().stage.upload(inputs.copy, queue_.up_stream_) != inputs.copy.size)
      throw Error(Cause::code, "another thread unmapped memory that the loop reads, while it ran");
    const std::scoped_lock lock(mutex_);
    --unsent_[inputs.batch];
    start_ready_kernels();
  }

  void start_ready_kernels() {
    for (; started_ < batches_.size() && unsent_[started_] == 0; ++started_) {
      arrived_.record(queue_.up_stream_);
      arrived_.hold_back(queue_.add());
      timers_[started_].started.record(queue_.add());
      start_(batches_[started_]);
      timers_[started_].ended.record(queue_.add());
    }
  }

  Queue& queue_;
  std::span<const Batch> batches_;
  const std::function<void(const Batch&)>& start_;
  std::vector<Timer> timers_;
  Event arrived_;
  std::vector<Piece> up_;
  std::vector<Piece> down_;

  std::mutex mutex_;
  std::vector<std::size_t> unsent_;  // pieces of each batch
  std::size_t next_up_ = 0;
  std::size_t next_down_ = 0;
  std::size_t started_ = 0;
};

double Queue::overlap(std::span<const Batch> batches, const std::function<void(const Batch&)>& start) {
  for (Handle* stream : {&up_stream_, &down_stream_}) {
    if (*stream == nullptr) *stream = create_stream(context_);
  }
  wait("run the kernel");  // an earlier one may still read where these inputs go
  Overlap overlap(*this, batches, start);
  try {
    const auto work = [&](std::size_t /*thread*/) {
      const InContext in_context(context_);
      overlap.work();
    };
    parallel_for(copier_count, work, copier_count);
    wait("run the kernel");
  } catch (const Error& error) {
    driver().wait(up_stream_);                 // or its pieces could land on the next launch's
    throw Error(error.cause(), error.what());  // some results are in place, so the CPU must not start again
  }
  return overlap.kernel_seconds();
}

}  // namespace ferry::runtime::cuda
