#include "bindings/python/entry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "algorithms/through_pointers.hpp"
#include "bindings/python/errors.hpp"
#include "bindings/python/loops.hpp"
#include "ferry/error.hpp"
#include "ferry/integrand.hpp"
#include "ferry/module.hpp"
#include "ferry/team.hpp"

namespace ferry::python {
namespace {

using detail::LoadedCall;

[[noreturn]] void refuse(const abi::Signature& signature, std::string_view why) {
  throw Error(Cause::code, fmt::format("{}: {} {}", signature.location, signature.name, why));
}

/// While it lasts, Ctrl-C can end an integration between two launches, or within one.
class Interruptible final : public detail::Team {
 public:
  Interruptible() : outer_(detail::exchange_team(this)) {}
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible() { detail::exchange_team(outer_); }

  void launch(const detail::Loop& loop, const Options& options) override {
    check_signals();
    Pace unknown;
    launch_in_pieces(loop, options, unknown);
  }

 private:
  detail::Team* outer_;
};

/// Each integral's arguments, side by side. A pointer parameter is given the caller's own elements.
class Rows {
 public:
  Rows(const runtime::LoadedFunction& function, std::uint32_t dimensions)
      : parameters_(function.signature.parameters),
        real_{function.body, static_cast<std::uint32_t>(parameters_.size()), 0} {
    const abi::Signature& signature = function.signature;
    const bool has_pointers =
        std::ranges::any_of(parameters_, [](const abi::Parameter& one) { return one.shape.indirect; });
    if (parameters_.size() + (has_pointers ? 1 : 0) > LoadedCall::most_parameters)
      refuse(signature, "cannot be integrated: it has too many parameters");
    call.body = has_pointers ? algorithms::call_through_pointers : function.body;
    call.result_size = signature.result.shape.size;
    call.component = {0, call.result_size == sizeof(float)};
    if (has_pointers) call.add_parameter(sizeof real_);
    first_ = call.parameter_count;
    for (std::uint32_t k = 0; k < parameters_.size(); ++k) {
      const detail::Shape& shape = parameters_[k].shape;
      real_.pointers |= static_cast<std::uint32_t>(shape.indirect) << k;
      const std::uint32_t offset = call.add_parameter(shape.indirect ? sizeof(void*) : shape.size);
      if (call.row_size > LoadedCall::most_bytes ||
          (!shape.indirect && shape.alignment > LoadedCall::alignment))
        refuse(signature,
               "cannot be integrated: its arguments need more than 1,024 bytes, or an alignment above 8");
      if (k < dimensions) call.variables[call.dimensions++] = {offset, shape.size == sizeof(float)};
    }
  }

  /// Lays out `count` rows, from that of integral `first`.
  const void* fill(std::size_t first, std::size_t count, const std::vector<Entry::Strided>& fixed) {
    bytes_.assign(count * call.row_size, std::byte());
    for (std::size_t index = 0; index < count; ++index) {
      std::byte* row = &bytes_[index * call.row_size];
      if (first_ != 0) std::memcpy(row, &real_, sizeof real_);
      for (std::size_t k = call.dimensions; k < parameters_.size(); ++k) {
        const auto [start, stride] = fixed.at(k - call.dimensions);
        const auto* argument = reinterpret_cast<const void*>(start + (first + index) * stride);
        const detail::Shape& shape = parameters_[k].shape;
        std::memcpy(row + call.offsets[first_ + k],
                    shape.indirect ? static_cast<const void*>(&argument) : argument,
                    shape.indirect ? sizeof argument : shape.size);
      }
    }
    return bytes_.data();
  }

  LoadedCall call;

 private:
  const std::vector<abi::Parameter>& parameters_;
  algorithms::PointerCall real_;
  std::uint32_t first_ = 0;  // the place in a row of the function's first parameter
  std::vector<std::byte> bytes_;
};

}  // namespace

std::uintptr_t Entry::native_address() const {
  without_gil(&signature(), [&] { detail::prepare_to_call(function_.address); });
  return reinterpret_cast<std::uintptr_t>(function_.address);
}

void Entry::map(std::size_t count, std::span<const detail::Column> columns, const Options& options) const {
  const detail::Loop loop{count, function_.body, nullptr, columns.data(), columns.size()};
  const auto run = [&] { launch_in_pieces(loop, options, *pace_); };
  without_gil(&signature(), std::ref(run));
}

void Entry::for_each(std::size_t count, const std::vector<std::uintptr_t>& arguments,
                     const Options& options) const {
  IndexedCall call{function_.body, {}};
  if (arguments.size() > call.arguments.size()) refuse(signature(), "has more than 64 parameters");
  std::ranges::transform(arguments, call.arguments.begin(),
                         [](std::uintptr_t address) { return reinterpret_cast<void*>(address); });
  without_gil(&signature(), [&] { launch_in_pieces({count, call_with_index, &call}, options, *pace_); });
}

std::vector<Integral<>> Entry::integrate(std::size_t count, const Limits& limits,
                                         const std::vector<double>& breaks, const std::vector<Strided>& fixed,
                                         const Options& options) const {
  Rows rows(function_, limits.size());
  std::vector<double> from;
  std::vector<double> to;
  for (const auto& [lower, upper] : limits) from.push_back(lower), to.push_back(upper);
  std::vector<Integral<>> results(count);
  without_gil(&signature(), [&] {
    const Interruptible interruptible;
    if (limits.size() == 1) {
      return detail::integrate_rows(rows.call, rows.fill(0, count, fixed), count,
                                    {from[0], to[0], breaks.data(), breaks.size()}, options, results.data());
    }
    for (std::size_t index = 0; index < count; ++index) {
      double point[detail::most_dimensions]{};
      results[index] = detail::integrate_box(rows.call, rows.fill(index, 1, fixed),
                                             {from.data(), to.data(), from.size()}, options, point);
    }
  });
  return results;
}

}  // namespace ferry::python
