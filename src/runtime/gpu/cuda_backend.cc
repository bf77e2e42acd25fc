// A real GPU. It shares the primary context with the application, on a stream of its own.
#include <fmt/format.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <set>

#include "runtime/gpu/backend.hpp"
#include "runtime/gpu/cuda_driver.hpp"
#include "runtime/gpu/gpu.hpp"
#include "runtime/host_memory.hpp"

namespace ferry::runtime {
namespace {

using cuda::check;
using cuda::driver;
using cuda::Handle;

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

class InContext {
 public:
  explicit InContext(Handle context) : pushed_(driver().push_context(context) == 0) {}
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() {
    Handle popped = nullptr;
    if (pushed_) driver().pop_context(&popped);
  }

 private:
  bool pushed_;
};

/// The stream that kernels and short copies share.
struct Queue {
  Handle stream = nullptr;
  Handle started = nullptr;
  Handle ended = nullptr;
  std::uint64_t multiprocessors = 0;
  std::atomic<bool> busy = false;

  Handle for_copy() {
    busy = true;
    return stream;
  }
  void wait_if_busy() {
    if (busy.exchange(false)) check(driver().wait(stream), "copy");
  }
};

class CudaCode : public Backend::Code {
 public:
  CudaCode(Handle context, Queue& queue, const std::string& ptx, std::span<const Address> places)
      : context_(context), queue_(queue) {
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
    block_ = global(abi::launch_block_name);
    if (!places.empty()) {
      check(driver().upload(global(abi::places_name), places.data(), places.size_bytes(), queue_.for_copy()),
            "copy");
    }
  }
  CudaCode(const CudaCode&) = delete;
  CudaCode& operator=(const CudaCode&) = delete;
  ~CudaCode() override {
    const InContext in_context(context_);
    driver().unload_module(module_);
  }

  double run(const abi::LaunchBlock& block, std::span<const std::uint64_t> parameters,
             std::uint64_t threads) override {
    if (block != uploaded_) check(driver().upload(block_, &block, sizeof block, queue_.for_copy()), "copy");
    uploaded_ = block;

    // Events tell the kernel from the copies before it. A launch with none is spared their cost.
    const bool follows_copies = queue_.busy.exchange(false);
    const unsigned block_threads = block_for(threads);
    const unsigned blocks = (threads + block_threads - 1) / block_threads;
    void* parameter = const_cast<std::uint64_t*>(parameters.data());
    const Stopwatch stopwatch;
    if (follows_copies) check(driver().record_event(queue_.started, queue_.stream), "time the kernel");
    check(
        driver().launch(function_, blocks, 1, 1, block_threads, 1, 1, 0, queue_.stream, &parameter, nullptr),
        "start the kernel");
    if (follows_copies) check(driver().record_event(queue_.ended, queue_.stream), "time the kernel");
    check(driver().wait(queue_.stream), "run the kernel");
    if (!follows_copies) return stopwatch.seconds();
    float milliseconds = 0;
    check(driver().elapsed_milliseconds(&milliseconds, queue_.started, queue_.ended), "time the kernel");
    return milliseconds / 1e3;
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
  /// Light threads end faster than small blocks can be started. Otherwise small blocks are better: they waste
  /// fewer registers, and spread a few threads over every multiprocessor.
  unsigned block_for(std::uint64_t threads) const {
    unsigned size = registers_ <= 32 ? abi::block_threads : abi::block_threads / 2;
    while (size > 32 && threads / size < 4 * queue_.multiprocessors) size /= 2;
    return size;
  }

  cuda::Pointer global(const char* name) const {
    cuda::Pointer address = 0;
    check(driver().get_global(&address, nullptr, module_, name), "find the kernel's constants");
    return address;
  }

  Handle context_;
  Queue& queue_;
  Handle module_ = nullptr;
  Handle function_ = nullptr;
  int registers_ = 0;
  cuda::Pointer block_ = 0;
  std::optional<abi::LaunchBlock> uploaded_;
};

class CudaBackend : public Backend {
 public:
  explicit CudaBackend(int index) : device_(usable_device(index)) {
    properties_.location.id = device_;
    check(driver().retain_context(&context_, device_), "start");
    const InContext in_context(context_);
    check(driver().create_stream(&queue_.stream, cuda::stream_non_blocking), "make a stream");
    for (Handle* event : {&queue_.started, &queue_.ended})
      check(driver().create_event(event, 0), "make an event");
    check(driver().granularity(&granule_, &properties_, 0), "give its page size");
    queue_.multiprocessors = attribute(device_, cuda::multiprocessor_count);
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
    queue_.wait_if_busy();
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

  std::uint64_t resident_threads() const override { return 512 * queue_.multiprocessors; }

  void upload(Address to, const void* from, std::uint64_t size) override {
    if (size < staged_from) return check(driver().upload(to, from, size, queue_.for_copy()), "copy");
    in_stages(size, [&](const Stage& stage, std::uint64_t offset, std::uint64_t part) {
      std::memcpy(stage.memory, static_cast<const char*>(from) + offset, part);
      check(driver().upload(to + offset, stage.memory, part, stage.stream), "copy");
      check(driver().wait(stage.stream), "copy");
    });
  }

  std::uint64_t upload_readable(Address to, Address from, std::uint64_t size) override {
    if (size < staged_from) {
      const auto bytes = std::make_unique_for_overwrite<std::byte[]>(size);
      const std::uint64_t read = read_host(from, bytes.get(), size);
      if (read != 0) upload(to, bytes.get(), read);
      return read;
    }
    std::atomic<std::uint64_t> readable = size;
    in_stages(size, [&](const Stage& stage, std::uint64_t offset, std::uint64_t part) {
      const std::uint64_t read = read_host(from + offset, stage.memory, part);
      for (std::uint64_t known = readable; read < part && offset + read < known;) {
        readable.compare_exchange_weak(known, offset + read);
      }
      check(driver().upload(to + offset, stage.memory, part, stage.stream), "copy");
      check(driver().wait(stage.stream), "copy");
    });
    return readable;
  }

  void copy(Address to, Address from, std::uint64_t size) override {
    check(driver().copy(to, from, size, queue_.for_copy()), "copy");
  }

  void download(void* to, Address from, std::uint64_t size) override {
    if (size < staged_from) {
      check(driver().download(to, from, size, queue_.stream), "copy");
      return check(driver().wait(queue_.stream), "copy");
    }
    in_stages(size, [&](const Stage& stage, std::uint64_t offset, std::uint64_t part) {
      check(driver().download(stage.memory, from + offset, part, stage.stream), "copy");
      check(driver().wait(stage.stream), "copy");
      std::memcpy(static_cast<char*>(to) + offset, stage.memory, part);
    });
  }

  void zero(Address address, std::uint64_t size) override {
    check(driver().fill(address, 0, size, queue_.for_copy()), "clear memory");
  }

  std::unique_ptr<Code> load(const abi::Kernel& kernel, std::span<const Address> places) override {
    return std::make_unique<CudaCode>(context_, queue_, kernel.ptx, places);
  }

 private:
  // The driver copies ordinary memory at a fraction of the bus's speed, and pinning it is slower still. So
  // long copies pass through small pinned buffers, which several threads fill at once.
  struct Stage {
    void* memory = nullptr;
    Handle stream = nullptr;
  };
  static constexpr std::uint64_t stage_size = 2 << 20;
  static constexpr std::uint64_t least_part = 256 << 10;
  static constexpr std::uint64_t staged_from = 2 * least_part;
  static constexpr int stage_count = 16;

  void in_stages(std::uint64_t size, const auto& copy) {
    check(driver().wait(queue_.for_copy()), "copy");
    const std::uint64_t part = std::clamp(std::bit_floor(size / stage_count), least_part, stage_size);
    copiers_.execute([&] {
      tbb::parallel_for(std::uint64_t{0}, size, part, [&](std::uint64_t offset) {
        const InContext in_context(context_);
        Stage& stage = stages_.at(tbb::this_task_arena::current_thread_index());
        if (stage.stream == nullptr) {
          check(driver().allocate_pinned(&stage.memory, stage_size, 0), "pin memory");
          check(driver().create_stream(&stage.stream, cuda::stream_non_blocking), "make a stream");
        }
        copy(stage, offset, std::min(part, size - offset));
      });
    });
  }

  int device_;
  cuda::AllocationProperties properties_;
  Handle context_ = nullptr;
  Queue queue_;
  std::size_t granule_ = 0;

  std::set<Address> windows_;
  std::array<Stage, stage_count> stages_;
  tbb::task_arena copiers_{std::min(stage_count, tbb::this_task_arena::max_concurrency())};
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
