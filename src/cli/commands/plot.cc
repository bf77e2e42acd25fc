#include "cli/commands/plot.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <fstream>
#include <iterator>

#include "base/process/subprocess.hpp"
#include "cli/table/messages.hpp"
#include "cli/table/output_file.hpp"
#include "cli/table/text.hpp"
#include "cli/table/value.hpp"

namespace ferry::cli {
namespace {

constexpr std::size_t most_rows = 5'000'000;
constexpr std::size_t most_curves = 16;
constexpr std::size_t most_maps = 4;
constexpr int data_descriptor = 3;

/// Returns what the script prints. It can read the data as /dev/fd/3.
std::string run_gnuplot(std::string_view script, std::string_view data = {}) {
  const runtime::MemoryFile input(script);
  const runtime::MemoryFile output;
  const runtime::MemoryFile errors;
  const runtime::MemoryFile rows(data);
  const std::optional<int> status =
      runtime::Subprocess({"gnuplot", "--default-settings"}, std::array{&input, &output, &errors, &rows})
          .wait();
  if (status == runtime::Subprocess::not_found)
    fail(Cause::environment, "--plot needs gnuplot on the PATH; Debian's package is gnuplot-nox");
  if (status != 0) fail(Cause::environment, "gnuplot could not draw the plot:\n{}", errors.contents());
  return output.contents();
}

/// Between single quotes, gnuplot gives no meaning to any other character of a line.
std::string as_gnuplot_text(std::string_view text) {
  std::string literal = "'";
  for (const unsigned char c : text) literal += c < ' ' || c == '\'' ? ' ' : static_cast<char>(c);
  return literal + "'";
}

void check_size(double rows) {
  if (rows > most_rows) fail(Cause::usage, "--plot draws at most {} rows", most_rows);
}

}  // namespace

Plot::Plot(const Request& request, const Inputs& inputs, const std::vector<Slot>& results)
    : path_(request.plot) {
  if (path_.empty()) return;
  if (!has_extension(path_, ".png")) fail(Cause::usage, "--plot {}: the name must end in .png", path_);
  axes_ = inputs.varying();
  joins_points_ = axes_.size() == request.inputs.ranges.size();
  const auto is_text = [](const Slot& slot) { return slot.field.kind == abi::Field::text; };
  if (!(axes_.size() == 1 || (axes_.size() == 2 && joins_points_)) || is_text(axes_[0])) {
    fail(Cause::usage, "--plot needs one input that varies, for a curve, or two --range, for a heat map");
  }
  std::ranges::remove_copy_if(results, std::back_inserter(results_), is_text);
  if (results_.empty()) fail(Cause::usage, "--plot needs a result that is a number");
  if (const std::size_t most = axes_.size() == 1 ? most_curves : most_maps; results_.size() > most) {
    say(fmt::format("the plot shows only the first {} of {} results", most, results_.size()));
    results_.resize(most);
  }
  if (joins_points_) check_size(inputs.expected_rows().value_or(0));
  title_ = request.expression.empty() ? request.function : request.expression;
  for (const Variable& variable : inputs.variables()) {
    title_ +=
        fmt::format(", integrated over {} from {} to {}", variable.slot.heading, variable.from, variable.to);
  }
  const OutputFile never_committed(path_);
  run_gnuplot("set terminal pngcairo\n");
}

void Plot::add(const Rows& inputs, const Rows& results, std::size_t count,
               const std::function<bool(std::size_t)>& is_sound) {
  if (path_.empty()) return;
  const std::size_t rows = numbers_.size() / (axes_.size() + results_.size()) + count;
  check_size(static_cast<double>(rows));
  for (std::size_t row = 0; row < count; ++row) {
    const auto number = [&](const Slot& slot, const Rows& from) {
      return static_cast<double>(load_number(slot.field, from.element(slot.array, row)));
    };
    for (const Slot& slot : axes_) numbers_.push_back(number(slot, inputs));
    for (const Slot& slot : results_) {
      const double value = number(slot, results);
      numbers_.push_back(std::isfinite(value) && (!is_sound || is_sound(row)) ? value : NAN);
    }
  }
}

std::string Plot::script() const {
  const bool is_map = axes_.size() == 2;
  const std::size_t across = is_map && results_.size() > 1 ? 2 : 1;
  const std::size_t down = is_map && results_.size() > 2 ? 2 : 1;
  const std::string data =
      fmt::format("'/dev/fd/{}' binary format='%{}float64'", data_descriptor, axes_.size() + results_.size());
  std::string text = fmt::format(
      "set encoding utf8\nset terminal pngcairo noenhanced size {},{} font 'sans,12'\n"
      "set tics out nomirror\nset autoscale xfix\nset title {}\nset xlabel {}\n",
      900 * across, 600 * down, as_gnuplot_text(title_), as_gnuplot_text(axes_[0].heading));
  if (is_map) {
    text += fmt::format(
        "set ylabel {}\nset autoscale fix\nunset key\n"
        "set palette defined (0 '#440154', 1 '#3b528b', 2 '#21918c', 3 '#5ec962', 4 '#fde725')\n"
        "set multiplot layout {},{}\n",
        as_gnuplot_text(axes_[1].heading), down, across);
    for (std::size_t k = 0; k < results_.size(); ++k) {
      text += fmt::format("set cblabel {}\nplot {} using 1:2:{} with image\n",
                          as_gnuplot_text(results_[k].heading), data, k + 3);
    }
    return text + "unset multiplot\n";
  }
  text += results_.size() == 1
              ? fmt::format("unset key\nset ylabel {}\n", as_gnuplot_text(results_[0].heading))
              : "set key outside\nset ylabel 'value'\n";
  text += "set grid\nplot";
  for (std::size_t k = 0; k < results_.size(); ++k) {
    text += fmt::format("{} {} using 1:{} with {} title {}", k == 0 ? "" : ",", data, k + 2,
                        joins_points_ ? "lines linewidth 2" : "points pointtype 7",
                        as_gnuplot_text(results_[k].heading));
  }
  return text + "\n";
}

void Plot::finish() const {
  if (path_.empty()) return;
  const std::size_t width = axes_.size() + results_.size();
  std::size_t drawn = 0;
  for (std::size_t k = axes_.size(); k < numbers_.size(); k += width) drawn += !std::isnan(numbers_[k]);
  if (drawn == 0) fail(Cause::code, "--plot {}: there is no finite result to draw", path_);
  OutputFile file(path_);
  file.write(run_gnuplot(script(),
                         {reinterpret_cast<const char*>(numbers_.data()), numbers_.size() * sizeof(double)}));
  file.commit();
}

}  // namespace ferry::cli
