#include "runtime/cpu.hpp"

#include <fmt/format.h>
#include <tbb/info.h>

#include <cstring>
#include <mutex>
#include <set>

#include "runtime/arrays.hpp"
#include "runtime/forked.hpp"
#include "runtime/kernel_choice.hpp"
#include "runtime/large_stack.hpp"
#include "runtime/library.hpp"
#include "runtime/native.hpp"
#include "runtime/registry.hpp"
#include "runtime/sharing.hpp"
#include "runtime/short_loops.hpp"
#include "runtime/stubs.hpp"

namespace ferry::runtime {
namespace {

constexpr std::size_t max_learnt_targets = 64;

/// Where the thread's kernel last made a call that it had not expected, or 0.
thread_local Address missed_target = 0;

struct CpuCode : DeviceState {
  explicit CpuCode(Kernel& kernel) : library(kernel.compiled().x86) {
    const std::vector<Address> places = kernel.places();
    std::ranges::copy(places, static_cast<Address*>(library.symbol(abi::places_name)));
    run = reinterpret_cast<decltype(run)>(library.symbol(abi::kernel_name));
  }

  Library library;
  mutable ShortLoops short_loops;
  void (*run)(std::size_t begin, std::size_t end, const std::uint64_t* words);
};

/// Hands out whole groups of lanes.
void run_in_parallel(Launch& launch, std::size_t lanes, ShortLoops& short_loops, const RunPiece& run) {
  const Stopwatch stopwatch;
  const std::size_t groups = (launch.end - launch.first - 1) / lanes + 1;
  const auto run_groups = [&](std::size_t begin, std::size_t end) {
    const InsideItems inside;
    run(launch.first + begin * lanes, end == groups ? launch.end : launch.first + end * lanes);
  };
  const unsigned threads = launch.threads == 0 ? cpu_threads() : std::min(launch.threads, cpu_threads());
  const auto run_all = [&] {
    if (threads == 1 || groups == 1) return run_groups(0, groups);
    const std::size_t done = short_loops.start_alone(groups, std::ref(run_groups));
    const std::size_t rest = groups - done;
    if (rest == 0) return;
    const auto run_rest = [&](std::size_t begin, std::size_t end) { run_groups(done + begin, done + end); };
    if (has_forked()) return run_on_new_threads(threads, thread_stack_bytes, rest, run_rest);
    share_out(threads, rest, short_loops.least_piece(rest / threads), run_rest);
    short_loops.note_shared_launch(stopwatch.seconds(), groups / threads);
  };
  with_stack(thread_stack_bytes / 2, std::ref(run_all));
  launch.first = launch.end;
  launch.report.lanes = lanes;
  launch.report.rounds = 1;
  launch.report.kernel_seconds += stopwatch.seconds();
}

/// The compiler's proof leaves this to each launch: that the known writes miss the frozen places.
std::optional<Interval> find_overwritten(const KernelChoice& choice, const Launch& launch) {
  for (const abi::Range& range : choice.kernel().compiled().recipe.ranges) {
    const Interval written = choice.kernel()
                                 .extent(range, choice.arguments(), launch.first, launch.end)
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
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): this launch has succeeded
  }
}

}  // namespace

void run_on_cpu(Launch& launch) {
  std::optional<KernelChoice> choice;
  const CpuCode* code = nullptr;
  if (!Stubs::is_stub(reinterpret_cast<void*>(launch.loop.body))) Stubs::resolve_all();
  try {
    choice.emplace(launch, Device::cpu);
    while (const std::optional<Interval> written = find_overwritten(*choice, launch))
      choice->thaw({*written});
    code = &static_cast<CpuCode&>(
        choice->device_state([&] { return std::make_unique<CpuCode>(choice->kernel()); }));
    launch.report.note = choice->kernel().compiled().note;
  } catch (const Error& error) {
    // The program's own machine code gives the same answer on the same device, only more slowly.
    if (error.cause() == Cause::usage) throw;
    launch.report.note = fmt::format("running the program's own code, one item at a time: {}", error.what());
    Stubs::resolve_all();
    ShortLoops unknown;
    return run_in_parallel(launch, 1, unknown, [&](std::size_t begin, std::size_t end) {
      run_natively(launch.loop, begin, end);
    });
  }
  if (choice->kernel().compiled().needs.arrays) {
    launch.uses_arrays = true;
    for (const ArrayHandle& array : all_arrays()) array->move_to_host();
  }
  std::mutex mutex;
  std::set<Address> missed;
  const auto run = [&, kernel = code->run, words = choice->arguments().words.data()](std::size_t begin,
                                                                                     std::size_t end) {
    missed_target = 0;
    kernel(begin, end, words);
    if (missed_target == 0) return;
    const std::scoped_lock lock(mutex);
    missed.insert(missed_target);
  };
  run_in_parallel(launch, choice->kernel().compiled().lanes, code->short_loops, std::ref(run));
  if (!missed.empty() && launch.report.lanes > 1) learn_targets(*choice, missed);
}

unsigned cpu_threads() {
  static const unsigned threads = tbb::info::default_concurrency();
  return threads;
}

std::string describe_cpu() {
  const char* lanes = __builtin_cpu_supports("avx512f") ? "AVX-512"
                      : __builtin_cpu_supports("avx2")  ? "AVX2"
                                                        : "SSE2";
  return fmt::format("{} threads, {}", cpu_threads(), lanes);
}

}  // namespace ferry::runtime

extern "C" void ferry_note_missed_target(ferry::abi::Address target) noexcept {
  ferry::runtime::missed_target = target;
}
