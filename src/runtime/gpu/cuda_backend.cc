// A real GPU. It shares the primary context with the application, on a stream of its own.
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <map>
#include <set>
#include <utility>

#include "runtime/gpu/backend.hpp"
#include "runtime/gpu/cuda_queue.hpp"
#include "runtime/gpu/gpu.hpp"

namespace ferry::runtime {
namespace {

using cuda::check;
using cuda::driver;
using cuda::Handle;
using cuda::InContext;
using cuda::Queue;

int attribute(int device, int which) {
  int value = 0;
  check(driver().device_attribute(&value, which, device), "describe itself");
  return value;
}

int count_devices() {
  int count = 0;
  check(driver().device_count(&count), "count devices");
  return count;
}

/// Throws if ferry cannot use it.
int usable_device(int index) {
  if (index >= count_devices()) {
    throw NeedsCpu(Cause::environment,
                   fmt::format("there is no gpu:{}: this machine has {}", index, count_devices()));
  }
  int device = 0;
  check(driver().device_get(&device, index), "open");
  const int capability =
      10 * attribute(device, cuda::capability_major) + attribute(device, cuda::capability_minor);
  if (capability < 75 || attribute(device, cuda::virtual_memory_supported) == 0) {
    throw NeedsCpu(Cause::environment,
                   fmt::format("gpu:{} is sm_{}; ferry needs sm_75 or later, with virtual memory "
                               "management",
                               index, capability));
  }
  return device;
}

Handle retain_context(int device) {
  Handle context = nullptr;
  check(driver().retain_context(&context, device), "start");
  return context;
}

class CudaCode : public Backend::Code {
 public:
  CudaCode(Queue& queue, std::uint64_t multiprocessors, const std::string& ptx,
           std::span<const Address> places)
      : queue_(queue), multiprocessors_(multiprocessors) {
    std::array<char, 4096> log{};
    // The driver's higher levels take minutes over a very large kernel.
    const std::uintptr_t level = ptx.size() > 1 << 20 ? 1 : 4;
    std::array options{cuda::jit_error_log, cuda::jit_error_log_size, cuda::jit_optimisation_level};
    std::array<void*, 3> values{log.data(), reinterpret_cast<void*>(log.size() - 1),
                                reinterpret_cast<void*>(level)};
    const cuda::Result loaded =
        driver().load_module(&module_, ptx.c_str(), options.size(), options.data(), values.data());
    check(loaded, fmt::format("load the kernel{}{}", log[0] != 0 ? ": " : "", log.data()).c_str());
    check(driver().get_function(&function_, module_, abi::kernel_name), "find the kernel");
    check(driver().function_attribute(&registers_, cuda::function_registers, function_),
          "describe the kernel");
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

  /// A pair of events takes nearly as long as a short kernel, so few launches have one.
  void enqueue(const Call& call, abi::Items items, bool must_time) override {
    upload(call);
    const bool is_new = items.end - items.first != timed_items_;
    must_time || is_new || ++untimed_ == most_untimed ? start_timed(call, items) : start(call, items);
  }

  double finish() override {
    queue_.wait("run the kernel");
    if (std::exchange(is_timing_, false)) latest_seconds_ = timer_.seconds();
    return latest_seconds_;
  }

  bool reserve_stack(std::uint64_t bytes) override {
    int own_frame = 0;
    std::size_t limit = 0;
    check(driver().function_attribute(&own_frame, cuda::function_local_size, function_),
          "describe the kernel");
    check(driver().get_limit(&limit, cuda::limit_stack_size), "read its stack limit");
    // The application may count on its limit, so this only ever raises it.
    if (limit >= bytes + own_frame) return true;
    const cuda::Result raised = driver().set_limit(cuda::limit_stack_size, bytes + own_frame);
    if (raised == cuda::out_of_memory) {
      throw NeedsCpu(Cause::environment,
                     fmt::format("the GPU has no memory to give each thread the {} kB of stack that this "
                                 "loop's recursion needs; free some, use a loop, or run on the cpu device",
                                 (bytes + own_frame) >> 10));
    }
    return raised == 0;
  }

 private:
  static constexpr double long_seconds = 1e-4;
  static constexpr unsigned most_untimed = 32;

  /// The host's record of a variable in the kernel's constant memory.
  template <class T>
  struct Constant {
    cuda::Pointer address = 0;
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
    const unsigned block_threads = block_for(threads);
    const unsigned blocks = (threads + block_threads - 1) / block_threads;
    void* parameter = call.parameters.data();
    check(driver().launch(function_, blocks, 1, 1, block_threads, 1, 1, 0, queue_.add(), &parameter, nullptr),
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

  cuda::Pointer global(const char* name) const {
    cuda::Pointer address = 0;
    check(driver().get_global(&address, nullptr, module_, name), "find the kernel's constants");
    return address;
  }

  Queue& queue_;
  std::uint64_t multiprocessors_;
  Handle module_ = nullptr;
  Handle function_ = nullptr;
  int registers_ = 0;
  Constant<abi::LaunchBlock> block_;
  Constant<abi::Windows> windows_;

  cuda::Timer timer_;
  bool is_timing_ = false;
  std::uint64_t timed_items_ = 0;
  unsigned untimed_ = 0;
  double latest_seconds_ = 0;
};

class CudaBackend : public Backend {
 public:
  explicit CudaBackend(int index) : device_(usable_device(index)) {
    properties_.location.id = device_;
    const InContext in_context(context_);
    check(driver().granularity(&granule_, &properties_, 0), "give its page size");
  }

  void enter() override { check(driver().push_context(context_), "take its context"); }
  void leave() noexcept override {
    Handle popped = nullptr;
    driver().pop_context(&popped);
  }

  bool can_map(Address address) override {
    const Address wanted = address & -window;
    if (windows_.contains(wanted)) return true;
    cuda::Pointer given = 0;
    if (driver().reserve_addresses(&given, window, 0, wanted, 0) != 0) return false;
    if (given == wanted) return windows_.insert(wanted).second;
    driver().free_addresses(given, window);
    return false;
  }

  std::uint64_t granule() const override { return granule_; }

  bool map(Interval interval) override {
    const std::uint64_t size = interval.end - interval.begin;
    std::uint64_t memory = 0;
    const cuda::Result created = driver().create_memory(&memory, size, &properties_, 0);
    if (created == cuda::out_of_memory) return false;
    check(created, "allocate memory");
    const cuda::Result mapped = driver().map(interval.begin, size, 0, memory, 0);
    driver().release_memory(memory);  // the mapping keeps it
    check(mapped, "map memory");
    const cuda::AccessDescription access{properties_.location};
    const cuda::Result opened = driver().set_access(interval.begin, size, &access, 1);
    if (opened != 0) unmap(interval);
    if (opened != cuda::out_of_memory) check(opened, "map memory");
    return opened == 0;
  }

  void unmap(Interval interval) override {
    queue_.wait("copy");
    check(driver().unmap(interval.begin, interval.end - interval.begin), "unmap memory");
  }

  Address allocate(std::uint64_t size) override {
    cuda::Pointer block = 0;
    const cuda::Result result = driver().allocate(&block, size);
    if (result == cuda::out_of_memory) return 0;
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

  void upload(Address to, const void* from, std::uint64_t size) override { queue_.upload(to, from, size); }
  std::uint64_t upload_readable(Address to, Address from, std::uint64_t size) override {
    return queue_.upload_readable(to, from, size);
  }

  void copy(Address to, Address from, std::uint64_t size) override {
    check(driver().copy(to, from, size, queue_.add()), "copy");
  }

  void download(void* to, Address from, std::uint64_t size) override { queue_.download(to, from, size); }

  void zero(Address address, std::uint64_t size) override {
    check(driver().fill(address, 0, size, queue_.add()), "clear memory");
  }

  void fold(Number number, Address to, Address from, std::uint64_t count) override {
    Handle& kernel = folds_[number];
    if (kernel == nullptr) {
      Handle module = nullptr;
      check(driver().load_module(&module, fold_ptx(number).c_str(), 0, nullptr, nullptr), "load a kernel");
      check(driver().get_function(&kernel, module, "fold"), "find a kernel");
    }
    constexpr unsigned block_threads = 64;
    const unsigned blocks = (count_after_fold(count) + block_threads - 1) / block_threads;
    std::array<void*, 3> parameters{&to, &from, &count};
    check(driver().launch(kernel, blocks, 1, 1, block_threads, 1, 1, 0, queue_.add(), parameters.data(),
                          nullptr),
          "start a kernel");
  }

  std::unique_ptr<Code> load(const abi::Kernel& kernel, std::span<const Address> places) override {
    return std::make_unique<CudaCode>(queue_, multiprocessors_, kernel.ptx, places);
  }

 private:
  int device_;
  std::uint64_t multiprocessors_ = attribute(device_, cuda::multiprocessor_count);
  Handle context_ = retain_context(device_);
  Queue queue_{context_};
  cuda::AllocationProperties properties_;
  std::size_t granule_ = 0;
  std::set<Address> windows_;
  std::map<Number, Handle> folds_;
};

DeviceInfo describe(int index) {
  try {
    const int device = usable_device(index);
    std::array<char, 256> name{};
    std::size_t memory = 0;
    check(driver().device_name(name.data(), name.size() - 1, device), "give its name");
    check(driver().device_memory(&memory, device), "count its memory");
    return {{Device::gpu, index},
            true,
            fmt::format("{}, sm_{}{}, {} multiprocessors, {} GiB", name.data(),
                        attribute(device, cuda::capability_major), attribute(device, cuda::capability_minor),
                        attribute(device, cuda::multiprocessor_count), memory >> 30)};
  } catch (const Error& error) {
    return {{Device::gpu, index}, false, error.what()};
  }
}

}  // namespace

std::unique_ptr<Backend> open_cuda_backend(int index) { return std::make_unique<CudaBackend>(index); }

bool may_have_gpu() {
  static const bool found = access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
  return found;
}

std::vector<DeviceInfo> list_gpus() {
  std::vector<DeviceInfo> gpus;
  try {
    for (int index = 0; index < std::max(1, count_devices()); ++index) gpus.push_back(describe(index));
  } catch (const Error& error) {
    gpus.push_back({Device::gpu, false, error.what()});
  }
  return gpus;
}

}  // namespace ferry::runtime
