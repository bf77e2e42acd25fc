#include "bindings/python/pieces.hpp"

#include <algorithm>
#include <optional>

#include "base/settings.hpp"
#include "base/stopwatch.hpp"
#include "base/threads/cores.hpp"
#include "bindings/python/errors.hpp"
#include "ferry/team.hpp"

namespace ferry::python {
namespace {

constexpr double piece_seconds = 0.25;
constexpr std::size_t least_for_thread = 32;                 // a few groups of lanes
constexpr std::size_t least_for_gpu = std::size_t{1} << 18;  // fewer take it as long
constexpr double most_growth = 1024;                         // the first items may be the quick ones

thread_local std::optional<Report> of_pieces;

void add_piece(Report piece) {
  if (of_pieces) {
    piece.items += of_pieces->items;
    piece.rounds = std::max(piece.rounds, of_pieces->rounds);
    piece.compilations += of_pieces->compilations;
    piece.bytes_to_device += of_pieces->bytes_to_device;
    piece.bytes_from_device += of_pieces->bytes_from_device;
    piece.compile_seconds += of_pieces->compile_seconds;
    piece.kernel_seconds += of_pieces->kernel_seconds;
    piece.total_seconds += of_pieces->total_seconds;
  }
  of_pieces = std::move(piece);
}

void run_pieces(const detail::Loop& loop, const Options& options, Pace& pace, std::size_t least_for_cpu) {
  const Device::Kind asked = runtime::with_environment(options).device.kind;
  const std::size_t least = asked == Device::gpu ? least_for_gpu : least_for_cpu;
  // `auto` would take the cost of so short a launch for that of its items.
  Options next_options = options;
  if (asked == Device::automatic) next_options.device = Device::cpu;
  double seconds = 0;
  bool on_gpu = false;
  for (std::size_t done = 0, size = least; done < loop.count; next_options = options) {
    if (done != 0) check_signals();
    const std::size_t now = std::min(size, loop.count - done);
    detail::launch_part(loop, done, done + now, next_options);
    done += now;
    const Report& report = last_report();
    add_piece(report);
    seconds += report.kernel_seconds;
    on_gpu = report.device.kind == Device::gpu;
    const double growth = std::min(piece_seconds / std::max(report.kernel_seconds, 1e-9), most_growth);
    const double fitting = std::min(static_cast<double>(now) * growth, static_cast<double>(loop.count));
    size = std::max(static_cast<std::size_t>(fitting) / least * least + least, on_gpu ? least_for_gpu : 0);
  }
  pace.short_on_gpu = on_gpu && seconds < piece_seconds ? loop.count : 0;
}

}  // namespace

void launch_in_pieces(const detail::Loop& loop, const Options& options, Pace& pace) {
  of_pieces.reset();
  const std::size_t least_for_cpu = least_for_thread * runtime::cpu_threads();
  if (loop.count <= least_for_cpu) return detail::launch_part(loop, 0, loop.count, options);
  const Device::Kind asked = runtime::with_environment(options).device.kind;
  if (pace.short_on_gpu != loop.count || (asked != Device::gpu && asked != Device::automatic))
    return run_pieces(loop, options, pace, least_for_cpu);
  const runtime::Stopwatch stopwatch;
  detail::launch_part(loop, 0, loop.count, options);
  if (stopwatch.seconds() > 2 * piece_seconds) pace.short_on_gpu = 0;
}

Report latest_report() { return of_pieces ? *of_pieces : last_report(); }

}  // namespace ferry::python
