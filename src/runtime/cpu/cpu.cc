#include "runtime/cpu/cpu.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <array>
#include <cstring>
#include <mutex>
#include <set>

#include "base/float_environment.hpp"
#include "base/processor.hpp"
#include "base/stopwatch.hpp"
#include "base/threads/entry.hpp"
#include "base/threads/large_stack.hpp"
#include "base/threads/sharing.hpp"
#include "ferry/detail/passes.hpp"
#include "interface/strict.hpp"
#include "runtime/code/library.hpp"
#include "runtime/code/registry.hpp"
#include "runtime/code/stubs.hpp"
#include "runtime/cpu/callees.hpp"
#include "runtime/cpu/callers_state.hpp"
#include "runtime/cpu/short_loops.hpp"
#include "runtime/kernels/kernel_choice.hpp"
#include "runtime/kernels/native.hpp"
#include "runtime/memory/host_access.hpp"

namespace ferry::runtime {
namespace {

constexpr std::size_t max_learnt_targets = 64;
constexpr std::size_t usual_stack_bytes = 8 << 20;
constexpr std::size_t unlimited_stack_bytes = std::size_t{4} << 30;
constexpr std::size_t lane_stack_bytes = 4 << 20;
/// A caller that has used no more than this runs scalar items where it is. A new stack makes up for it.
constexpr std::size_t callers_frames_bytes = 128 << 10;

/// Where the thread's kernel last made a call that it had not expected, or 0.
thread_local Address missed_target = 0;

std::size_t limit_of(decltype(RLIMIT_STACK) resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

/// How much stack items get, on whichever thread they run.
class ItemStacks {
 public:
  /// What the calling thread has or could have, and room for the lanes' copies of local arrays.
  std::size_t bytes(std::size_t lanes) const {
    const Interval own = own_stack();
    const std::size_t callers = std::min(std::max(limit_, own.end - own.begin), most_);
    return std::max(callers, usual_stack_bytes) - callers_frames_bytes + (lanes > 1 ? lane_stack_bytes : 0);
  }

 private:
  std::size_t limit_ = limit_of(RLIMIT_STACK);
  std::size_t most_ =
      std::min(limit_ == RLIM_INFINITY ? unlimited_stack_bytes : std::max(limit_, unlimited_stack_bytes),
               std::min(limit_of(RLIMIT_AS), limit_of(RLIMIT_DATA)) / 4 / cpu_threads());
};

struct CpuCode : DeviceState {
  explicit CpuCode(Kernel& kernel) : library(kernel.compiled().x86), callers(kernel, library) {
    const std::vector<Address> places = kernel.places();
    std::ranges::copy(places, static_cast<Address*>(library.symbol(abi::places_name)));
    run = reinterpret_cast<decltype(run)>(library.symbol(abi::kernel_name));
  }

  Library library;
  CallersState callers;
  bool rounds_as_native = library.symbol(abi::rounds_as_native_name) != nullptr;
  ItemStacks stacks;
  mutable ShortLoops short_loops;
  void (*run)(std::size_t begin, std::size_t end, const std::uint64_t* words);
};

/// A stream is shared out as if each piece were an item.
LaunchRequest in_pieces(LaunchRequest request) {
  if (request.stream != nullptr)
    request.items = {0, detail::divide_up(request.loop.count, request.stream->piece)};
  return request;
}

/// `run` takes a piece's items, and the address that their column would start at.
void run_pieces(const LaunchRequest& request, std::size_t begin, std::size_t end, const auto& run) {
  const detail::Stream& stream = *request.stream;
  alignas(64) std::array<char, detail::Stream::most_bytes> elements;
  for (std::size_t piece = begin; piece < end; ++piece) {
    const std::size_t first = piece * stream.piece,
                      count = std::min(stream.piece, request.loop.count - first);
    run(first, first + count, address_of(elements.data()) - first * request.loop.columns->element_size);
    stream.take(stream.context, piece, elements.data(), count);
  }
}

/// Hands out whole groups of lanes. Items that `may_block` can wait for each other, if each has a thread.
void run_in_parallel(const LaunchRequest& request, Report& report, std::size_t lanes, bool may_block,
                     const ItemStacks& stacks, ShortLoops& short_loops, const RunPiece& run) {
  const HostLoop on_host;
  const Stopwatch stopwatch;
  const std::size_t group = request.stream != nullptr ? 1 : lanes;
  const std::size_t groups = (request.items.end - request.items.first - 1) / group + 1;
  const std::size_t stack_bytes = stacks.bytes(lanes);
  RaisedFlags flags;
  const auto run_groups = [&](std::size_t begin, std::size_t end) {
    const InsideItems inside;
    run(request.items.first + begin * group,
        end == groups ? request.items.end : request.items.first + end * group);
    flags.collect();
  };
  const unsigned threads = request.threads == 0 ? cpu_threads() : std::min(request.threads, cpu_threads());
  const auto run_all = [&] {
    const OutsideRuntime outside;
    if (threads == 1 || groups == 1) return run_groups(0, groups);
    const std::size_t done =
        may_block && groups <= threads ? 0 : short_loops.start_alone(groups, std::ref(run_groups));
    const std::size_t rest = groups - done;
    if (rest == 0) return;
    const auto run_rest = [&](std::size_t begin, std::size_t end) {
      const auto run_piece = [&] { run_groups(done + begin, done + end); };
      with_stack(stack_bytes, std::ref(run_piece));
    };
    share_out(threads, rest, short_loops.least_piece(rest / threads), std::ref(run_rest),
              short_loops.is_brief() ? Work::brief_items : Work::items);
    short_loops.note_shared_launch(stopwatch.seconds(), groups / threads);
  };
  with_stack(stack_bytes, std::ref(run_all));
  flags.give_to_this_thread();
  report.lanes = lanes;
  report.rounds = 1;
  report.kernel_seconds += stopwatch.seconds();
}

/// The program's own machine code gives the same answer on the same device, only more slowly.
void run_own_code(const LaunchRequest& request, Report& report, std::string_view reason) {
  if (!reason.empty())
    report.note = fmt::format("running the program's own code, one item at a time: {}", reason);
  Stubs::resolve_all();
  const int traps = HeldTraps::of_this_thread();
  ShortLoops unknown;
  const auto run = [&](std::size_t begin, std::size_t end) {
    const Traps callers(traps);
    if (request.stream == nullptr) return run_natively(request.loop, begin, end);
    run_pieces(request, begin, end, [&](std::size_t first, std::size_t stop, Address start) {
      detail::Column column = *request.loop.columns;
      column.data = pointer_to(start);
      run_natively({stop, request.loop.body, request.loop.context, &column, 1}, first, stop);
    });
  };
  const auto share = [&](const LaunchRequest& part, const RunPiece& items) {
    run_in_parallel(part, report, 1, true, ItemStacks(), unknown, items);
  };
  CallersState(request.loop.body).run(in_pieces(request), report, std::ref(run), std::ref(share));
}

/// The compiler's proof leaves this to each launch: that the known writes miss the frozen places.
std::optional<Interval> find_overwritten(const KernelChoice& choice, const LaunchRequest& request) {
  for (const abi::Range& range : choice.kernel().compiled().recipe.ranges) {
    const Interval written = choice.kernel()
                                 .extent(range, choice.arguments(), request.items.first, request.items.end)
                                 .value_or(Interval{0, ~Address{0}});
    if (first_frozen_in(choice.arguments(), written)) return written;
  }
  return std::nullopt;
}

/// Has later launches run such calls in lanes too.
void learn_targets(KernelChoice& choice, const std::set<Address>& missed) {
  abi::Hints hints = choice.kernel().compiled().hints;
  const std::size_t known = hints.targets.size();
  for (const Address address : missed) {
    const std::optional<abi::SymbolId> target = Registry::instance().symbol_at(address);
    if (target && std::ranges::count(hints.targets, *target) == 0) hints.targets.push_back(*target);
  }
  if (hints.targets.size() == known || known >= max_learnt_targets) return;
  try {
    choice.recompile(std::move(hints));
  } catch (const Error& error) {  // this launch has succeeded
    if (error.cause() == Cause::internal && abi::is_strict()) throw;
  }
}

void run_on_cpu(const LaunchRequest& request, LaunchResult& result) {
  Report& report = result.report;
  if (request.needs_no_kernel) return run_own_code(request, report, "");
  // Idle lanes compute with anything, and libmvec is accurate only when rounding to nearest.
  if (HeldTraps::of_this_thread() != 0)
    return run_own_code(request, report, "floating-point traps are enabled");
  if (!rounds_to_nearest()) return run_own_code(request, report, "the rounding mode is not to nearest");
  std::optional<KernelChoice> choice;
  const CpuCode* code = nullptr;
  if (!Stubs::is_stub(reinterpret_cast<void*>(request.loop.body))) Stubs::resolve_all();
  try {
    choice.emplace(request.loop, DeviceName::cpu, report);
    while (const std::optional<Interval> written = find_overwritten(*choice, request))
      choice->thaw({*written});
    code = &static_cast<CpuCode&>(
        choice->device_state([&] { return std::make_unique<CpuCode>(choice->kernel()); }));
    report.note = choice->kernel().compiled().note;
  } catch (const Error& error) {
    if (error.cause() == Cause::usage || (error.cause() == Cause::internal && abi::is_strict())) throw;
    return run_own_code(request, report, error.what());
  }
  result.rounds_as_native = code->rounds_as_native;
  if (request.wants_line) result.line = choice->kernel().compiled().line;
  if (request.wants_blocks) result.blocks = choice->kernel().find_blocks(choice->arguments());
  const LaunchingThread launching;
  std::mutex mutex;
  std::set<Address> missed;
  const auto run = [&, kernel = code->run, words = choice->arguments().words.data()](std::size_t begin,
                                                                                     std::size_t end) {
    missed_target = 0;
    if (request.stream == nullptr) {
      kernel(begin, end, words);
    } else {
      std::array<std::uint64_t, abi::max_words> own;
      std::ranges::copy(choice->arguments().words, own.begin());
      run_pieces(request, begin, end, [&](std::size_t first, std::size_t stop, Address start) {
        own[abi::first_column_word] = start;
        kernel(first, stop, own.data());
      });
    }
    if (missed_target == 0) return;
    const std::scoped_lock lock(mutex);
    missed.insert(missed_target);
  };
  const auto share = [&](const LaunchRequest& part, const RunPiece& items) {
    const std::size_t lanes = choice->kernel().compiled().lanes;
    run_in_parallel(part, report, lanes, code->callers.may_block(), code->stacks, code->short_loops, items);
  };
  code->callers.run(in_pieces(request), report, std::ref(run), std::ref(share));
  if (!missed.empty() && report.lanes > 1) learn_targets(*choice, missed);
}

class CpuDevice final : public Device {
 public:
  LaunchResult run(const LaunchRequest& request) override {
    LaunchResult result{request.items.end, {.device = DeviceName(DeviceName::cpu, 0)}};
    run_on_cpu(request, result);
    return result;
  }
};

}  // namespace

Device& cpu_device() {
  static constinit CpuDevice device;
  return device;
}

std::string describe_cpu() {
  const abi::InstructionSet best = best_instruction_set();
  return fmt::format("{} threads, {}", cpu_threads(),
                     best == abi::InstructionSet::avx512 ? "AVX-512"
                     : best == abi::InstructionSet::avx2 ? "AVX2"
                                                         : "SSE2");
}

}  // namespace ferry::runtime

extern "C" void ferry_note_missed_target(ferry::abi::Address target) noexcept {
  ferry::runtime::missed_target = target;
}
