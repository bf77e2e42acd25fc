// A real GPU. It shares the primary context with the application, on a stream of its own.
#include <fmt/format.h>

#include <array>
#include <mutex>
#include <set>
#include <utility>

#include "base/stopwatch.hpp"
#include "ferry/error.hpp"
#include "runtime/gpu/cuda/cuda.hpp"
#include "runtime/gpu/cuda/kernel_times.hpp"
#include "runtime/gpu/cuda/older_cards.hpp"
#include "runtime/gpu/cuda/session.hpp"
#include "runtime/memory/tracking.hpp"

namespace ferry::runtime::cuda {
namespace {

class CudaCode : public Backend::Code {
 public:
  CudaCode(Session& session, std::uint64_t multiprocessors, const std::string& ptx,
           std::span<const Address> places)
      : session_(session), multiprocessors_(multiprocessors) {
    std::array<char, 4096> log{};
    // The driver's higher levels take minutes over a very large kernel.
    const std::uintptr_t level = ptx.size() > 1 << 20 ? 1 : 4;
    std::array options{jit_error_log, jit_error_log_size, jit_optimisation_level};
    std::array<void*, 3> values{log.data(), reinterpret_cast<void*>(log.size() - 1),
                                reinterpret_cast<void*>(level)};
    const Result loaded =
        driver().load_module(&module_, ptx.c_str(), options.size(), options.data(), values.data());
    check(loaded, fmt::format("load the kernel{}{}", log[0] != 0 ? ": " : "", log.data()).c_str());
    check(driver().get_function(&function_, module_, abi::kernel_name), "find the kernel");
    check(driver().function_attribute(&registers_, function_registers, function_), "describe the kernel");
    block_.address = global(abi::launch_block_name);
    // Asking for a variable that is not there would show as an error in NVIDIA's tools.
    if (ptx.find(fmt::format(" {}[", abi::windows_name)) != std::string::npos)
      windows_.address = global(abi::windows_name);
    if (!places.empty()) {
      check(driver().upload(global(abi::places_name), places.data(), places.size_bytes(), queue_.add()),
            "copy");
    }
  }
  CudaCode(const CudaCode&) = delete;
  CudaCode& operator=(const CudaCode&) = delete;
  ~CudaCode() override {
    if (session_.has_ended()) {
      times_.abandon();
      return;
    }
    const InContext in_context(queue_.context());
    try {
      queue_.wait("run the kernel");
    } catch (const Error&) {
      return;  // a held launch may still name it
    }
    queue_.add_kernel().forget_bundles();
    driver().unload_module(module_);
  }

  double run(const Call& call, abi::Items items) override {
    upload(call);
    // Events tell the kernel from what is before it. A short launch with nothing there is spared their cost.
    const std::uint64_t count = items.end - items.first;
    if (queue_.is_busy() || times_.is_long(count)) {
      start(call, items, &times_.next_timed_launch(count));
      return finish();
    }
    const Stopwatch stopwatch;
    start(call, items);
    queue_.wait("run the kernel");
    times_.note(count, stopwatch.seconds());
    return times_.latest_seconds();
  }

  double run(const Call& call, std::span<const Batch> batches) override {
    upload(call);
    return queue_.overlap(batches, [&](const Batch& batch) { start(call, batch.items); });
  }

  void enqueue(const Call& call, abi::Items items) override {
    upload(call);
    Timer* timer = times_.next_launch(items.end - items.first);
    const double seconds = times_.expected_seconds();
    // An application that has the driver could reset the device, and lose a launch that is held.
    if (timer != nullptr || seconds == 0 || why_all_are_copied() != nullptr) return start(call, items, timer);
    queue_.add_kernel().start_or_hold(aim(call, items), call.parameters, seconds, session_.age.seconds());
  }

  double finish() override {
    queue_.wait("run the kernel");
    return times_.latest_seconds();
  }

  bool reserve_stack(std::uint64_t bytes) override {
    int own_frame = 0;
    check(driver().function_attribute(&own_frame, function_local_size, function_), "describe the kernel");
    return session_.raise_stack_limit(bytes + own_frame);
  }

 private:
  /// The host's record of a variable in the kernel's constant memory.
  template <class T>
  struct Constant {
    Pointer address = 0;
    std::optional<T> contents;

    void set(const T& value, Queue& queue) {
      if (address == 0 || value == contents) return;
      queue.upload(address, &value, sizeof value);
      contents = value;
    }
  };

  void upload(const Call& call) {
    block_.set(call.block, queue_);
    windows_.set(call.windows, queue_);
  }

  Grid aim(const Call& call, abi::Items items) const {
    const std::uint64_t threads = call.aim_at(items);
    const unsigned block_threads = call.tile_bytes != 0 ? detail::tile_lanes : block_for(threads);
    return {function_, static_cast<unsigned>((threads + block_threads - 1) / block_threads), block_threads,
            static_cast<unsigned>(call.tile_bytes)};
  }

  void start(const Call& call, abi::Items items, Timer* timer = nullptr) {
    if (timer != nullptr) timer->started.record(queue_.add());
    queue_.add_kernel().start(aim(call, items), call.parameters);
    if (timer != nullptr) timer->ended.record(queue_.add());
  }

  /// Light threads end faster than small blocks can be started. Otherwise small blocks are better: they waste
  /// fewer registers, and spread a few threads over every multiprocessor.
  unsigned block_for(std::uint64_t threads) const {
    const bool is_light = registers_ <= 32;
    unsigned size = is_light ? abi::block_threads : abi::block_threads / 2;
    while (size > 32 && threads / size < (is_light ? 1 : 4) * multiprocessors_) size /= 2;
    return size;
  }

  Pointer global(const char* name) const {
    Pointer address = 0;
    check(driver().get_global(&address, nullptr, module_, name), "find the kernel's constants");
    return address;
  }

  Session& session_;
  Queue& queue_ = session_.queue;
  std::uint64_t multiprocessors_;
  Handle module_ = nullptr;
  Handle function_ = nullptr;
  int registers_ = 0;
  Constant<abi::LaunchBlock> block_;
  Constant<abi::Windows> windows_;
  KernelTimes times_;
};

class CudaBackend : public Backend {
 public:
  explicit CudaBackend(int index) : device_(usable_device(index)) {
    properties_.location.id = device_;
    const InContext in_context(queue().context());
    check(driver().granularity(&granule_, &properties_, 0), "give its page size");
  }

  std::shared_ptr<void> enter() override {
    if (session_.load()->has_ended()) renew_session();
    auto in_context = std::make_shared<InContext>(queue().context());
    check(in_context->result(), "take its context");
    return in_context;
  }

  void follow_application() override {
    Event& reached = session_.load()->application;
    reached.record(reinterpret_cast<Handle>(legacy_stream));
    reached.hold_back(queue().add());
  }
  void wait() override { queue().wait("copy"); }

  std::uint64_t generation() const override { return generation_; }
  bool has_watchdog() const override { return has_watchdog_; }
  void give_back_stack() noexcept override { session_.load()->restore_stack_limit(); }
  const char* why_no_addresses() const override {
    return "its driver does not reserve addresses as high as the host's, as under WSL2, or the process may "
           "not "
           "have so many";
  }

  bool can_map(Address address) override {
    const Address wanted = address & -window;
    if (windows_.contains(wanted)) return true;
    Pointer given = 0;
    if (driver().reserve_addresses(&given, window, 0, wanted, 0) != 0) return false;
    if (given == wanted) return windows_.insert(wanted).second;
    driver().free_addresses(given, window);
    return false;
  }

  std::uint64_t granule() const override { return granule_; }

  bool map(Interval interval) override {
    const std::uint64_t size = interval.end - interval.begin;
    std::uint64_t memory = 0;
    const Result created = driver().create_memory(&memory, size, &properties_, 0);
    if (created == out_of_memory) return false;
    check(created, "allocate memory");
    const Result mapped = driver().map(interval.begin, size, 0, memory, 0);
    driver().release_memory(memory);  // the mapping keeps it
    check(mapped, "map memory");
    const AccessDescription access{properties_.location};
    const Result opened = driver().set_access(interval.begin, size, &access, 1);
    if (opened != 0) unmap(interval);
    if (opened != out_of_memory) check(opened, "map memory");
    return opened == 0;
  }

  void unmap(Interval interval) override {
    queue().wait("copy");
    check(driver().unmap(interval.begin, interval.end - interval.begin), "unmap memory");
  }

  Address allocate(std::uint64_t size) override {
    Pointer block = 0;
    const Result result = driver().allocate(&block, size);
    if (result == out_of_memory) return 0;
    check(result, "allocate memory");
    return block;
  }

  void release(Address block) override {
    queue().wait("run the kernel");
    check(driver().release(block), "free memory");
  }

  std::uint64_t free_memory() override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(driver().memory_info(&free, &total), "count its memory");
    return free;
  }

  std::uint64_t resident_threads() const override { return 512 * multiprocessors_; }

  void upload(Address to, const void* from, std::uint64_t size) override { queue().upload(to, from, size); }
  std::uint64_t upload_readable(Address to, Address from, std::uint64_t size) override {
    return queue().upload_readable(to, from, size);
  }

  void copy(Address to, Address from, std::uint64_t size) override {
    check(driver().copy(to, from, size, queue().add()), "copy");
  }

  void download(void* to, Address from, std::uint64_t size) override { queue().download(to, from, size); }
  Address mailbox() override { return queue().mailbox(); }

  Extremes scan(const Integers& integers) override {
    return session_.load()->scanner.scan(integers, queue(), 4 * multiprocessors_);
  }

  void fill(Address address, std::uint64_t size, unsigned char value) override {
    check(driver().fill(address, value, size, queue().add()), "fill memory");
  }

  std::unique_ptr<Code> load(const abi::Kernel& kernel, std::span<const Address> places) override {
    return std::make_unique<CudaCode>(*session_, multiprocessors_,
                                      ptx_for_card(kernel.gpu_code, capability_of(device_), kernel.line),
                                      places);
  }

 private:
  Queue& queue() const { return session_.load()->queue; }

  /// The old one is left as it is, since its handles are no longer valid.
  void renew_session() {
    const std::scoped_lock lock(renewing_);
    if (!session_.load()->has_ended()) return;
    session_ = new Session(device_);
    ++generation_;
  }

  int device_;
  std::uint64_t multiprocessors_ = attribute(device_, multiprocessor_count);
  bool has_watchdog_ = attribute(device_, kernel_time_is_limited) != 0;
  std::atomic<Session*> session_ = new Session(device_);
  std::atomic<std::uint64_t> generation_ = 0;
  std::mutex renewing_;
  AllocationProperties properties_;
  std::size_t granule_ = 0;
  std::set<Address> windows_;
};

}  // namespace

std::unique_ptr<Backend> open_backend(int index) { return std::make_unique<CudaBackend>(index); }

}  // namespace ferry::runtime::cuda
