#include "runtime/openmp/launch.hpp"

#include <algorithm>
#include <bit>
#include <memory>

#include "base/settings.hpp"
#include "base/threads/entry.hpp"
#include "base/threads/per_thread.hpp"
#include "ferry/array.hpp"
#include "runtime/cpu/callers_state.hpp"
#include "runtime/memory/driver_facts.hpp"
#include "runtime/memory/residency.hpp"
#include "runtime/offload/offload.hpp"
#include "runtime/openmp/facts.hpp"
#include "runtime/openmp/nest.hpp"

namespace ferry::runtime::openmp {
namespace {

using abi::openmp::Closure;
using abi::openmp::Loop;
using abi::openmp::Schedule;
using abi::openmp::Shape;
namespace trait = abi::openmp::trait;

/// The host folds so many partial results in less time than another launch takes.
constexpr std::uint64_t few_partials = 2048;
/// A large GPU runs so many at once. Each is long, so a second wave would leave it half empty at the end.
constexpr std::uint64_t most_light_items = 1 << 17;
constexpr std::uint64_t longest_short_reduction = 1 << 18;
constexpr std::uint64_t usual_bytes_of_partials = 32 << 20;
constexpr std::uint64_t most_bytes_of_partials = 1 << 30;

std::uint64_t divide_up(std::uint64_t count, std::uint64_t size) { return (count + size - 1) / size; }
std::uint64_t round_up(std::uint64_t count, std::uint64_t size) { return divide_up(count, size) * size; }

using HostTable = std::unique_ptr<char, decltype(&std::free)>;

/// As ferry's own memory it is no block, which would stay on a GPU and come back by faults.
HostTable allocate_table(std::uint64_t bytes, std::uint64_t alignment) {
  const InsideRuntime inside;
  HostTable table(static_cast<char*>(std::aligned_alloc(alignment, round_up(bytes + 1, alignment))),
                  std::free);
  if (!table) throw std::bad_alloc();
  return table;
}

/// For partial results that only the device reads.
class DeviceScratch {
 public:
  ~DeviceScratch() { detail::destroy_array(storage_); }

  char* reserve(std::uint64_t bytes) {
    if (bytes > size_) {
      detail::destroy_array(std::exchange(storage_, nullptr));
      size_ = std::bit_ceil(std::max<std::uint64_t>(bytes, 1 << 20));
      storage_ = detail::create_array(size_, 1, &data_);
    }
    return static_cast<char*>(data_);
  }

 private:
  detail::ArrayStorage* storage_ = nullptr;
  void* data_ = nullptr;
  std::uint64_t size_ = 0;
};

class Launch {
 public:
  Launch(const Loop& loop, std::span<Closure* const> closures, const Iterations& iterations,
         unsigned stands_for)
      : loop_(loop),
        closures_(closures),
        closure_(*closures[0]),
        iterations_(iterations),
        stands_for_(stands_for) {}

  std::optional<Launched> run() {
    const std::uint64_t chunk = iterations_.chunk;
    const std::uint64_t done =
        loop_.has_any(trait::keeps_last) ? (iterations_.count - 1) / chunk * chunk : iterations_.count;
    if (done == 0) return Launched{};
    closure_.limit = done;
    const bool may_nest = has_nests() && !is_for_cpu_;
    const std::vector<Turns> nests = may_nest ? take_in_inner_loops(loop_, closure_) : std::vector<Turns>();
    bool has_run = !nests.empty() || run_body();
    for (const Turns& turns : nests) {
      const Offloaded earlier = ran_;
      body_ = turns.body;
      closure_.limit = turns.count;
      std::ranges::copy(turns.inner, closure_.inner);
      has_run = run_body();
      ran_.kernel_seconds += earlier.kernel_seconds;
      ran_.rounds_as_native = ran_.rounds_as_native && earlier.rounds_as_native;
    }
    return has_run ? std::optional(Launched{done, ran_}) : std::nullopt;
  }

 private:
  bool run_body() {
    cut();
    if (iterations_.partial_bytes > most_bytes_of_partials / items_) return false;
    loop_.fold != nullptr ? run_and_fold() : void(ran_ = run_on({}, {items_, body_, &closure_}));
    return true;
  }

  bool has_nests() const { return loop_.nest.body != nullptr || loop_.phase_count != 0; }
  /// A short reduction in a GPU's shape takes a CPU twice as long, and alone it never pays for a GPU.
  bool is_likely_on_cpu() const {
    return loop_.has_any(trait::is_light) && iterations_.count <= longest_short_reduction &&
           !has_resident_blocks() && with_environment({}).device.kind == DeviceName::automatic;
  }
  bool has_block_for_each_chunk() const {
    return loop_.has_any(trait::by_thread) && loop_.schedule == Schedule::cyclic;
  }

  /// A GPU wants many, but each partial result costs its bytes twice.
  std::uint64_t items_wanted() const {
    const std::uint64_t bytes = std::max<std::uint64_t>(iterations_.partial_bytes, 8);
    const bool is_light = loop_.has_any(trait::is_light) || body_ != loop_.body;
    if (loop_.merge == nullptr) {
      const std::uint64_t worthwhile =
          std::max<std::uint64_t>(closure_.limit / divide_up(bytes, is_light ? 2 : 64), 64);
      return std::max<std::uint64_t>(
          std::min({worthwhile, usual_bytes_of_partials / bytes, std::uint64_t{1} << 16}), closures_.size());
    }
    if (is_for_cpu_ && is_light) return std::clamp<std::uint64_t>(closure_.limit / 256, 16, few_partials);
    if (is_for_cpu_)
      return std::clamp<std::uint64_t>(closure_.limit / 16, 512, usual_bytes_of_partials / bytes);
    if (!is_light) return std::min<std::uint64_t>(1 << 20, usual_bytes_of_partials / bytes);
    return std::clamp<std::uint64_t>(closure_.limit / 4, few_partials, most_light_items);
  }

  /// Rounds a number of neighbouring items up to whole groups, which are merged on the device.
  std::uint64_t in_groups(std::uint64_t items, std::uint64_t times = 1) {
    if (loop_.merge != nullptr && items * times > few_partials && !has_block_for_each_chunk())
      width_ = std::max<std::uint64_t>(std::bit_ceil(divide_up(items * times, few_partials)), 16);
    return round_up(items, width_);
  }

  void cut() {
    const std::uint64_t limit = closure_.limit;
    // Equal shares all count as longer ones, since a GPU takes each to be as long as those.
    const auto share_among = [&](std::uint64_t count, std::uint64_t parts) {
      closure_.share = (count - 1) / parts;
      closure_.longer_shares = count - closure_.share * parts;
    };
    switch (is_in_blocks_ ? Shape::blocks : loop_.shape) {
      case Shape::single: items_ = limit; break;
      case Shape::stripes:  // of nearly one length
        items_ = closure_.length = in_groups(divide_up(limit, divide_up(limit, items_wanted())));
        share_among(limit, items_);
        break;
      case Shape::blocks:
        closure_.length = loop_.fold == nullptr || has_block_for_each_chunk()
                              ? iterations_.chunk
                              : round_up(divide_up(limit, items_wanted()), iterations_.chunk);
        items_ = in_groups(divide_up(limit, closure_.length));
        break;
      case Shape::shares:
        share_among(iterations_.count, closures_.size());
        closure_.length = divide_up(limit, items_wanted());
        closure_.blocks_in_share = in_groups(
            divide_up(divide_up(iterations_.count, closures_.size()), closure_.length), closures_.size());
        items_ = closure_.blocks_in_share * closures_.size();
        break;
    }
  }

  /// The CPU takes over from a device that refuses.
  Offloaded run_on(DeviceName device, const detail::Loop& items) const {
    Offloaded result = offload_from(items, 0, device, loop_.place, stands_for_);
    if (result.done != items.count) result = offload_from(items, result.done, DeviceName::cpu, loop_.place);
    return result;
  }

  void run_and_fold() {
    const std::uint64_t bytes = iterations_.partial_bytes;
    const std::uint64_t count = items_ / width_;
    // Whole pages, so that a device need not mind their neighbours.
    const std::uint64_t alignment =
        std::max<std::uint64_t>(loop_.partial_alignment, width_ == 1 && !is_for_cpu_ ? 4096 : 64);
    const HostTable on_host = allocate_table(count * bytes, alignment);
    char* table =
        width_ == 1 ? on_host.get() : per_thread<DeviceScratch, DeviceScratch>().reserve(items_ * bytes);
    closure_.partials = {table, count, width_};
    ran_ = run_on({}, {items_, body_, &closure_});
    if (width_ != 1) {
      const detail::Column column{on_host.get(), bytes, loop_.partial_alignment, detail::Column::write};
      run_on(ran_.device, {count, loop_.merge, &closure_.partials, &column, 1});
    }
    const std::uint64_t in_a_row = loop_.shape == Shape::shares ? count / closures_.size()
                                   : has_block_for_each_chunk() ? 1
                                                                : count;
    for (std::uint64_t turn = 0; turn * in_a_row < count; ++turn)
      loop_.fold(closures_[turn % closures_.size()], on_host.get() + turn * in_a_row * bytes, in_a_row);
  }

  const Loop& loop_;
  std::span<Closure* const> closures_;
  Closure& closure_;
  const Iterations& iterations_;
  const unsigned stands_for_;
  const bool is_for_cpu_ = (loop_.fold != nullptr || has_nests()) && (is_for_cpu() || is_likely_on_cpu());
  const bool is_in_blocks_ = is_for_cpu_ && loop_.has_any(trait::has_blocks);
  detail::Body body_ = is_in_blocks_ ? loop_.blocks : loop_.body;
  std::uint64_t items_ = 0;
  Offloaded ran_{.rounds_as_native = true};  // of all phases so far
  std::uint64_t width_ = 1;                  // of a group
};

}  // namespace

std::optional<Launched> launch(const Loop& loop, std::span<Closure* const> closures,
                               const Iterations& iterations, unsigned stands_for) {
  const FreeOfThreads promise(facts_are_complete());
  return Launch(loop, closures, iterations, stands_for).run();
}

bool is_for_cpu() {
  const DeviceName::Kind kind = with_environment({}).device.kind;
  return kind == DeviceName::cpu || (kind == DeviceName::automatic && !may_have_gpu());
}

unsigned last_thread(const Loop& loop, unsigned threads, const Iterations& iterations) {
  if (loop.schedule == Schedule::cyclic) return (iterations.count - 1) / iterations.chunk % threads;
  return std::min<std::uint64_t>(iterations.count, threads) - 1;
}

}  // namespace ferry::runtime::openmp
