#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "cli/commands/plot.hpp"
#include "cli/job/job.hpp"
#include "cli/job/request.hpp"
#include "cli/job/signals.hpp"
#include "cli/table/messages.hpp"
#include "cli/table/results/writer.hpp"
#include "ferry/integrand.hpp"

namespace ferry::cli {
namespace {

using detail::LoadedCall;

constexpr std::uint64_t most_explained = 10;

/// The last columns of a row. The values come before them, in an array of their own.
struct Summary {
  double error;
  std::uint64_t evaluations;
  bool converged;
};
enum ResultArray { value_array, summary_array };

LoadedCall::Real real_at(std::uint32_t start, const abi::Field& field, const abi::Signature& signature,
                         const std::string& name) {
  if (field.kind != abi::Field::floating || (field.size != sizeof(float) && field.size != sizeof(double))) {
    fail(Cause::code, "{}: to integrate, {} must be a double or a float", signature.location, name);
  }
  return {start + field.offset, field.size == sizeof(float)};
}

LoadedCall describe_call(const Job& job) {
  const abi::Signature& signature = job.function().signature;
  const std::vector<Variable>& variables = job.inputs().variables();
  if (variables.size() > detail::most_dimensions) {
    fail(Cause::usage, "an integral takes at most {} dimensions", detail::most_dimensions);
  }
  if (signature.result.fields.empty()) {
    fail(Cause::code, "{}: to be integrated, {} must return its value", signature.location, signature.name);
  }
  LoadedCall call{.body = job.function().body,
                  .result_size = static_cast<std::uint32_t>(signature.result.shape.size)};
  bool fits = signature.parameters.size() <= LoadedCall::most_parameters;
  for (const abi::Parameter& parameter : signature.parameters) {
    fits = fits && parameter.shape.alignment <= LoadedCall::alignment;
    if (fits) call.add_parameter(parameter.shape.size);
  }
  if (!fits || std::max(call.row_size, call.result_size) > LoadedCall::most_bytes) {
    fail(Cause::code,
         "{}: an integrand takes at most {} parameters, aligned to at most {} bytes (so no long double); "
         "they, and its result, must fit in {} bytes",
         signature.location, LoadedCall::most_parameters, LoadedCall::alignment, LoadedCall::most_bytes);
  }
  for (const Variable& variable : variables) {
    const Slot& slot = variable.slot;
    call.variables[call.dimensions++] =
        real_at(call.offsets[slot.array], slot.field, signature, slot.heading);
  }
  return call;
}

class Integration {
 public:
  Integration(const Request& request, Job& job)
      : job_(job), options_(request.options), breaks_(request.breaks), call_(describe_call(job)) {
    options_.relative_tolerance = request.relative_tolerance.value_or(options_.relative_tolerance);
    if (request.absolute_tolerance)
      options_.absolute_tolerance = detail::chosen_tolerance(*request.absolute_tolerance);
    for (const Variable& variable : job.inputs().variables()) {
      from_.push_back(variable.from);
      to_.push_back(variable.to);
    }
    if (!breaks_.empty() && from_.size() > 1) fail(Cause::usage, "--break is for one dimension only");
    const abi::Signature& signature = job.function().signature;
    for (const abi::Field& field : signature.result.fields) {
      components_.push_back(real_at(0, field, signature, join_path("the result", field.path)));
      const std::string name = join_path("value", field.path);
      const auto offset = static_cast<std::uint32_t>(values_.size() * sizeof(double));
      values_.push_back({name, name, value_array, {"", abi::Field::floating, offset, sizeof(double)}});
    }
  }

  const std::vector<Slot>& values() const { return values_; }
  std::uint64_t failures() const { return failures_; }

  std::vector<Slot> columns() const {
    std::vector<Slot> all = values_;
    const auto add = [&](const char* name, abi::Field::Kind kind, std::uint32_t offset, std::uint32_t size) {
      all.push_back({name, name, summary_array, {"", kind, offset, size}});
    };
    add("error", abi::Field::floating, offsetof(Summary, error), sizeof(double));
    add("evaluations", abi::Field::unsigned_integer, offsetof(Summary, evaluations), sizeof(std::uint64_t));
    add("converged", abi::Field::boolean, offsetof(Summary, converged), sizeof(bool));
    return all;
  }

  static Summary& summary(Rows& results, std::size_t row) {
    return *reinterpret_cast<Summary*>(results.element(summary_array, row));
  }

  Rows run(const Batch& batch) {
    const ArrayShape shapes[] = {{values_.size() * sizeof(double), alignof(double)},
                                 {sizeof(Summary), alignof(Summary)}};
    Rows results(shapes, batch.count);
    pack_arguments(batch);
    integrals_.resize(batch.count);
    points_.resize(batch.count * from_.size());
    for (std::size_t component = 0; component < components_.size(); ++component) {
      call_.component = components_[component];
      job_.run_and_blame(batch, [&](std::size_t begin, std::size_t end) { integrate(begin, end); });
      for (std::size_t row = 0; row < batch.count; ++row) {
        const Integral<>& integral = integrals_[row];
        reinterpret_cast<double*>(results.element(value_array, row))[component] = integral.value;
        Summary& whole = summary(results, row);
        const bool was_converged = component == 0 || whole.converged;
        whole = {std::max(whole.error, integral.error), whole.evaluations + integral.evaluations,
                 was_converged && integral.converged};
        if (was_converged && !integral.converged && ++failures_ <= most_explained) explain(batch, row);
      }
    }
    return results;
  }

 private:
  void pack_arguments(const Batch& batch) {
    const std::vector<abi::Parameter>& parameters = job_.function().signature.parameters;
    arguments_.resize(batch.count * call_.row_size);
    for (std::size_t row = 0; row < batch.count; ++row) {
      for (std::size_t k = 0; k < parameters.size(); ++k) {
        std::memcpy(&arguments_[row * call_.row_size + call_.offsets[k]], batch.arguments.element(k, row),
                    parameters[k].shape.size);
      }
    }
  }

  void integrate(std::size_t begin, std::size_t end) {
    const RunningUserCode running(job_.function().signature.name);
    std::size_t first = begin;
    try {
      if (from_.size() == 1) {
        detail::integrate_rows(call_, &arguments_[first * call_.row_size], end - first,
                               {from_[0], to_[0], breaks_.data(), breaks_.size()}, options_,
                               &integrals_[first]);
        for (std::size_t row = first; row < end; ++row) points_[row] = integrals_[row].point;
        return;
      }
      for (; first < end; ++first) {
        integrals_[first] = detail::integrate_box(call_, &arguments_[first * call_.row_size],
                                                  {from_.data(), to_.data(), from_.size()}, options_,
                                                  &points_[first * from_.size()]);
      }
    } catch (const Error& error) {
      // In several dimensions an item is a sample, not a row.
      if (!error.item()) throw;
      throw Error(error.cause(), error.what(), first + (from_.size() == 1 ? *error.item() : 0));
    }
  }

  std::string advice(const Integral<>& integral) const {
    switch (integral.verdict) {
      case Verdict::slow_tail:
        return "\n  If the integral exists, change the variable or take the tail analytically.";
      case Verdict::all_zero:
        return fmt::format("\n  If 0 is right, give --abs-tol. If a peak was missed, {}.",
                           from_.size() == 1 ? "give its place with --break" : "narrow the limits around it");
      case Verdict::rounding:
        return fmt::format("\n  The error is about {:.2g}. {}.", integral.error,
                           std::abs(integral.value) <= integral.error
                               ? "The value may be 0, so give a larger --abs-tol"
                               : "Loosen --rel-tol or --abs-tol");
      case Verdict::out_of_evaluations:
        return fmt::format("\n  The error is about {:.2g}. {} --max-evaluations.", integral.error,
                           integral.error <= detail::tolerance_for(integral.value, options_)
                               ? "Too few samples were not zero to trust that, so narrow the limits or raise"
                               : "Loosen --rel-tol or --abs-tol, or raise");
      default: return "";
    }
  }

  void explain(const Batch& batch, std::size_t row) {
    const Integral<>& integral = integrals_[row];
    const Inputs& inputs = job_.inputs();
    std::string message = inputs.varying().empty() ? "" : inputs.describe(batch.arguments, row) + ": ";
    message += describe(integral.verdict);
    const bool is_inexact =
        integral.verdict == Verdict::out_of_evaluations || integral.verdict == Verdict::rounding;
    for (std::size_t axis = 0; axis < from_.size(); ++axis) {
      const double coordinate = points_[row * from_.size() + axis];
      if (std::isnan(coordinate)) break;
      const char* lead = axis > 0 ? "," : is_inexact ? "; the error is largest near" : " at";
      message += fmt::format("{} {}={}", lead, inputs.variables()[axis].slot.heading, coordinate);
    }
    message += advice(integral);
    const auto hidden = job_.progress().hide();
    say(message);
  }

  Job& job_;
  Options options_;
  std::vector<double> breaks_;
  LoadedCall call_;
  std::vector<double> from_;
  std::vector<double> to_;
  std::vector<LoadedCall::Real> components_;
  std::vector<Slot> values_;
  std::uint64_t failures_ = 0;

  // Of the current batch.
  std::vector<std::byte> arguments_;
  std::vector<Integral<>> integrals_;
  std::vector<double> points_;
};

}  // namespace

int run_integrate(const Request& request) {
  if (request.inputs.limits.empty()) fail(Cause::usage, "name a variable and its limits, as in --over x=0:1");
  Job job(request);
  Integration integration(request, job);
  const std::unique_ptr<Writer> writer =
      open_writer(request.output, job.inputs().varying(), integration.columns());
  Plot plot(request, job.inputs(), integration.values());
  const bool shares_terminal = (request.output.empty() || request.output == "-") && isatty(STDOUT_FILENO);
  const auto integrate_and_write = [&](const Batch& batch) {
    Rows results = integration.run(batch);
    plot.add(batch.arguments, results, batch.count,
             [&](std::size_t row) { return Integration::summary(results, row).converged; });
    const auto hidden = shares_terminal ? job.progress().hide() : std::unique_lock<std::mutex>();
    writer->write(batch.arguments, results, batch.count);
  };
  // In one dimension, a row's samples depend on the size of its batch, which must not depend on the clock.
  const std::uint64_t rows = job.for_each_batch(
      integrate_and_write, job.inputs().variables().size() == 1 ? Job::Batches::full : Job::Batches::paced);
  const auto hidden = job.progress().hide();
  writer->finish();
  plot.finish();
  if (rows == 0) say("the input has no rows");
  if (integration.failures() == 0) return 0;
  if (rows > 1)
    say(fmt::format("{} of {} did not converge", integration.failures(), counted(rows, "integral")));
  return static_cast<int>(Cause::code);
}

}  // namespace ferry::cli
