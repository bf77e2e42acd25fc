// A GPU made of host memory and threads. It is as unforgiving as it can cheaply be: new memory holds a poison
// pattern, and threads run in a scattered order, several at once.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csetjmp>
#include <cstring>
#include <numeric>

#include "base/process/host_memory.hpp"
#include "base/settings.hpp"
#include "base/stopwatch.hpp"
#include "base/threads/cores.hpp"
#include "base/threads/large_stack.hpp"
#include "base/threads/sharing.hpp"
#include "ferry/error.hpp"
#include "runtime/code/library.hpp"
#include "runtime/gpu/emulated/emulated.hpp"
#include "runtime/gpu/emulated/lanes.hpp"

namespace ferry::runtime::emulated {
namespace {

constexpr std::uint64_t most_poisoned = 16 << 20;  // of one block, so that a large heap costs no memory
constexpr std::uint64_t warp = 32;
constexpr std::uint64_t worker_stack = 16 << 20;
constexpr std::uint64_t largest_device_stack = 512 << 10;  // as on a real GPU

thread_local std::jmp_buf next_thread;
thread_local Tracer* tracer_of_thread = nullptr;

struct Grid {
  KernelEntry kernel;
  const std::uint64_t* parameters;
  std::uint64_t threads;
  Tracer* tracer;
  std::uint64_t warps = (threads + warp - 1) / warp;
  std::uint64_t stride = scattering_stride(warps);
  std::atomic<std::uint64_t> started = 0;

  static std::uint64_t scattering_stride(std::uint64_t count) {
    std::uint64_t stride = count * 5 / 8 + 1;
    while (std::gcd(stride, count) != 1) ++stride;
    return stride;
  }
};

[[gnu::noinline]] void run_thread(const Grid& grid, const abi::EmulatedThread& self) {
  if (_setjmp(next_thread) == 0) grid.kernel(&self, grid.parameters);
}

[[gnu::noinline]] void work(Grid& grid) {
  const auto top = reinterpret_cast<Address>(__builtin_frame_address(0));
  abi::EmulatedThread self{0, {top - worker_stack / 2, top}, [] { _longjmp(next_thread, 1); }};
  if (grid.tracer != nullptr) {
    grid.tracer->begin_round(self.stack);
    tracer_of_thread = grid.tracer;
    for (; self.number < grid.threads; ++self.number) run_thread(grid, self);
    return;
  }
  for (std::uint64_t turn = grid.started++; turn < grid.warps; turn = grid.started++) {
    const std::uint64_t first = static_cast<unsigned __int128>(turn + 1) * grid.stride % grid.warps * warp;
    for (self.number = std::min(first + warp, grid.threads); self.number-- > first;) run_thread(grid, self);
  }
}

/// Tiles start in order, as on a GPU.
void work_on_tiles(Grid& grid, std::size_t shared_bytes) {
  const std::uint64_t tiles = grid.threads / detail::tile_lanes;
  if (grid.started >= tiles) return;
  const auto lanes = std::make_unique<Lanes>();
  for (std::uint64_t tile = grid.started++; tile < tiles; tile = grid.started++)
    lanes->run_tile(grid.kernel, grid.parameters, tile, shared_bytes);
}

class EmulatedCode : public Backend::Code {
 public:
  EmulatedCode(const abi::Kernel& kernel, std::span<const Address> places)
      : library_(kernel.x86), sites_(kernel.sites) {
    std::ranges::copy(places, static_cast<Address*>(library_.symbol(abi::places_name)));
  }

  double run(const Call& call, abi::Items items) override {
    const Stopwatch stopwatch;
    *static_cast<abi::LaunchBlock*>(library_.symbol(abi::launch_block_name)) = call.block;
    if (void* windows = library_.symbol(abi::windows_name))
      *static_cast<abi::Windows*>(windows) = call.windows;
    Grid grid{reinterpret_cast<KernelEntry>(library_.symbol(abi::kernel_name)), call.parameters.data(),
              call.aim_at(items), call.tracer};

    const unsigned threads = call.tracer != nullptr ? 1 : std::max(2U, cpu_threads());
    share_out(
        threads, std::min<std::uint64_t>(threads, grid.warps), 1,
        [&](std::size_t /*begin*/, std::size_t /*end*/) {
          call.tile_bytes != 0 ? work_on_tiles(grid, call.tile_bytes)
                               : with_stack(worker_stack, [&] { work(grid); });
        },
        Work::own);
    if (call.tracer != nullptr) call.tracer->end_round(sites_);
    return stopwatch.seconds();
  }

  /// Results stay on the device for as long as they could on a real one.
  double run(const Call& call, std::span<const Batch> batches) override {
    double seconds = 0;
    for (const Batch& batch : batches) {
      for (const Copy& copy : batch.up)
        std::memcpy(pointer_to(copy.device), pointer_to(copy.host), copy.size);
      seconds += run(call, batch.items);
    }
    for (const Batch& batch : batches) {
      for (const Copy& copy : batch.down)
        std::memcpy(pointer_to(copy.host), pointer_to(copy.device), copy.size);
    }
    return seconds;
  }

  void enqueue(const Call& call, abi::Items items) override { latest_seconds_ = run(call, items); }
  double finish() override { return latest_seconds_; }

  bool reserve_stack(std::uint64_t bytes) override { return bytes <= largest_device_stack; }

 private:
  Library library_;
  std::vector<abi::Site> sites_;
  double latest_seconds_ = 0;
};

class EmulatedBackend : public Backend {
 public:
  bool has_watchdog() const override { return has_watchdog_; }
  const char* why_no_addresses() const override { return "`ulimit -v` may be set"; }

  bool can_map(Address address) override {
    const Address start = address & -window;
    if (std::ranges::count(windows_, start) != 0) return true;
    if (!place({start, start + window}, PROT_NONE, MAP_FIXED_NOREPLACE)) return false;
    windows_.push_back(start);
    return true;
  }

  std::uint64_t granule() const override { return 64 << 10; }

  bool map(Interval interval) override {
    const std::uint64_t size = interval.end - interval.begin;
    if (size > free_memory() || !place(interval, PROT_READ | PROT_WRITE, MAP_FIXED)) return false;
    std::memset(pointer_to(interval.begin), poison, std::min(size, most_poisoned));
    mapped_ += size;
    return true;
  }

  void unmap(Interval interval) override {
    place(interval, PROT_NONE, MAP_FIXED);
    mapped_ -= interval.end - interval.begin;
  }

  Address allocate(std::uint64_t size) override {
    void* block = size <= free_memory() ? std::aligned_alloc(256, (size + 255) & -256UL) : nullptr;
    if (block != nullptr) std::memset(block, poison, std::min(size, most_poisoned));
    return reinterpret_cast<Address>(block);
  }

  void release(Address block) override { std::free(pointer_to(block)); }
  std::uint64_t free_memory() override { return memory_ - mapped_; }
  std::uint64_t resident_threads() const override { return 1024; }

  void upload(Address to, const void* from, std::uint64_t size) override {
    std::memcpy(pointer_to(to), from, size);
  }
  std::uint64_t upload_readable(Address to, Address from, std::uint64_t size) override {
    return read_host(from, pointer_to(to), size);
  }
  void copy(Address to, Address from, std::uint64_t size) override { upload(to, pointer_to(from), size); }
  void download(void* to, Address from, std::uint64_t size) override {
    std::memcpy(to, pointer_to(from), size);
  }
  Address mailbox() override { return address_of(mailbox_.data()); }
  Extremes scan(const Integers& integers) override { return runtime::scan(integers); }
  void fill(Address address, std::uint64_t size, unsigned char value) override {
    std::memset(pointer_to(address), value, size);
  }

  std::unique_ptr<Code> load(const abi::Kernel& kernel, std::span<const Address> places) override {
    return std::make_unique<EmulatedCode>(kernel, places);
  }

 private:
  static bool place(Interval interval, int access, int flags) {
    const std::uint64_t size = interval.end - interval.begin;
    void* given = mmap(pointer_to(interval.begin), size, access,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
    if (given != MAP_FAILED && given != pointer_to(interval.begin))
      munmap(given, size);  // an old kernel ignored the flag
    return given == pointer_to(interval.begin);
  }

  /// By default a quarter of the machine's, since the host keeps a copy of all that is mirrored.
  const std::uint64_t memory_ = emulated_memory().value_or(sysconf(_SC_PHYS_PAGES) / 4 * abi::page_size);
  const bool has_watchdog_ = emulates_watchdog();
  std::uint64_t mapped_ = 0;
  std::vector<Address> windows_;
  alignas(256) std::array<std::byte, detail::Card::mailbox_bytes> mailbox_{};
};

}  // namespace

std::unique_ptr<Backend> open_backend() { return std::make_unique<EmulatedBackend>(); }

}  // namespace ferry::runtime::emulated

void ferry_device_trace(ferry::abi::Event event, std::uint64_t address, std::uint64_t size,
                        std::uint32_t site) noexcept {
  ferry::runtime::emulated::tracer_of_thread->record(event, address, size, site);
}
