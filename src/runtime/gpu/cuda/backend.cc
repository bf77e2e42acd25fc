// A real GPU. It shares the primary context with the application, on a stream of its own.
#include <fmt/format.h>

#include <array>
#include <mutex>
#include <set>
#include <utility>

#include "base/stopwatch.hpp"
#include "runtime/gpu/cuda/cuda.hpp"
#include "runtime/gpu/cuda/older_cards.hpp"
#include "runtime/gpu/cuda/session.hpp"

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
      timer_.abandon();
      return;
    }
    const InContext in_context(queue_.context());
    driver().wait(queue_.add());
    driver().unload_module(module_);
  }

  double run(const Call& call, abi::Items items) override {
    upload(call);
    // Events tell the kernel from what is before it. A short launch with nothing there is spared their cost.
    if (queue_.is_busy() || latest_seconds_ > long_seconds) {
      start_timed(call, items);
      return finish();
    }
    const Stopwatch stopwatch;
    start(call, items);
    queue_.wait("run the kernel");
    is_timing_ = false;
    timed_items_ = items.end - items.first;
    return latest_seconds_ = stopwatch.seconds();
  }

  double run(const Call& call, std::span<const Batch> batches) override {
    upload(call);
    return queue_.overlap(batches, [&](const Batch& batch) { start(call, batch.items); });
  }

  /// A pair of events takes nearly as long as a short kernel, so few launches of one have them.
  void enqueue(const Call& call, abi::Items items) override {
    upload(call);
    if (items.end - items.first != timed_items_) first_runs_ = 0;
    const bool is_due = first_runs_ < timed_first_runs || ++untimed_ == most_untimed;
    if (is_due && is_timing_ && timer_.ended.has_passed()) latest_seconds_ = timer_.seconds();
    first_runs_ += is_due;
    is_due || latest_seconds_ > long_seconds ? start_timed(call, items) : start(call, items);
  }

  double finish() override {
    queue_.wait("run the kernel");
    if (std::exchange(is_timing_, false)) latest_seconds_ = timer_.seconds();
    return latest_seconds_;
  }

  bool reserve_stack(std::uint64_t bytes) override {
    int own_frame = 0;
    check(driver().function_attribute(&own_frame, function_local_size, function_), "describe the kernel");
    return session_.raise_stack_limit(bytes + own_frame);
  }

 private:
  static constexpr double long_seconds = 1e-4;
  static constexpr unsigned most_untimed = 32;
  static constexpr unsigned timed_first_runs = 3;

  /// The host's record of a variable in the kernel's constant memory.
  template <class T>
  struct Constant {
    Pointer address = 0;
    std::optional<T> contents;

    void set(const T& value, Queue& queue) {
      if (address != 0 && value != contents) queue.upload(address, &value, sizeof value);
      contents = value;
    }
  };

  void upload(const Call& call) {
    block_.set(call.block, queue_);
    windows_.set(call.windows, queue_);
  }

  void start(const Call& call, abi::Items items) {
    const std::uint64_t threads = call.aim_at(items);
    const unsigned block_threads = call.tile_bytes != 0 ? detail::tile_lanes : block_for(threads);
    const unsigned blocks = (threads + block_threads - 1) / block_threads;
    void* parameter = call.parameters.data();
    check(driver().launch(function_, blocks, 1, 1, block_threads, 1, 1, call.tile_bytes, queue_.add(),
                          &parameter, nullptr),
          "start the kernel");
  }

  void start_timed(const Call& call, abi::Items items) {
    timer_.started.record(queue_.add());
    start(call, items);
    timer_.ended.record(queue_.add());
    is_timing_ = true;
    timed_items_ = items.end - items.first;
    untimed_ = 0;
  }

  /// Light threads end faster than small blocks can be started. Otherwise small blocks are better: they waste
  /// fewer registers, and spread a few threads over every multiprocessor.
  unsigned block_for(std::uint64_t threads) const {
    unsigned size = registers_ <= 32 ? abi::block_threads : abi::block_threads / 2;
    while (size > 32 && threads / size < 4 * multiprocessors_) size /= 2;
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

  Timer timer_;
  bool is_timing_ = false;
  std::uint64_t timed_items_ = 0;
  unsigned untimed_ = 0;
  std::uint64_t first_runs_ = 0;
  double latest_seconds_ = 0;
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

  void release(Address block) override { check(driver().release(block), "free memory"); }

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

  Extremes scan(const Integers& integers) override {
    return session_.load()->scanner.scan(integers, queue(), 8 * multiprocessors_);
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
