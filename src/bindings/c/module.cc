// Loading files, and running their functions.
#include "ferry/module.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "algorithms/through_pointers.hpp"
#include "bindings/c/signature.hpp"
#include "bindings/c/status.hpp"
#include "ferry/integrand.hpp"
#include "runtime/load/elements.hpp"
#include "runtime/load/source.hpp"

// NOLINTBEGIN(readability-identifier-naming): these are C's names
struct ferry_module {
  std::shared_ptr<ferry::runtime::Source> source;
  std::vector<std::string> names = source->function_names();
};

struct ferry_function {
  std::shared_ptr<ferry::runtime::Source> source;
  ferry::runtime::LoadedFunction loaded;
  std::string spelling;
};
// NOLINTEND(readability-identifier-naming)

namespace ferry::bindings {
namespace {

using detail::Column;
using detail::LoadedCall;
using detail::Shape;

std::vector<std::string> strings_of(const char* const* list) {
  std::vector<std::string> strings;
  for (; list != nullptr && *list != nullptr; ++list) strings.emplace_back(*list);
  return strings;
}

std::string spell(const abi::Signature& signature) {
  std::vector<std::string> types;
  types.reserve(signature.parameters.size());
  for (const abi::Parameter& parameter : signature.parameters) types.push_back(parameter.spelling);
  return fmt::format("{}({})", signature.result.spelling, fmt::join(types, ", "));
}

[[noreturn]] void refuse(const abi::Signature& signature, Cause cause, const std::string& why) {
  throw Error(cause, fmt::format("{}: {} {}", signature.location, signature.name, why));
}

void check_call(const runtime::LoadedFunction& function, std::size_t argument_count) {
  const abi::Signature& signature = function.signature;
  if (function.body == nullptr) refuse(signature, Cause::code, "cannot be mapped: " + signature.unmappable);
  if (argument_count != signature.parameters.size()) {
    refuse(signature, Cause::usage,
           fmt::format("has {} parameters, but {} arguments were given", signature.parameters.size(),
                       argument_count));
  }
}

Column column_for(const abi::Signature& signature, const abi::Parameter& parameter, ferry_argument argument) {
  const Shape& shape = parameter.shape;
  void* data = const_cast<void*>(argument.data);
  if (shape.indirect && argument.is_array == 0) return {data, 0, 1, Column::address};
  if (data == nullptr) refuse_null("ferry_map");
  if (shape.indirect && shape.size == 0) {
    refuse(signature, Cause::code, "cannot be mapped: " + signature.unmappable);
  }
  return {data, shape.size, shape.alignment,
          argument.is_array == 0 ? Column::shared
          : parameter.writable   ? Column::update
                                 : Column::read};
}

bool is_real(const Shape& shape) {
  return shape.kind == Shape::floating && !shape.indirect &&
         (shape.size == sizeof(float) || shape.size == sizeof(double));
}

/// Lays the arguments out in `row`. A null one is the next variable of integration.
LoadedCall prepare_integrand(const runtime::LoadedFunction& function, const void* const* arguments,
                             std::span<std::byte> row) {
  const abi::Signature& signature = function.signature;
  const auto require = [&](bool holds, const char* what) {
    if (!holds) refuse(signature, Cause::code, fmt::format("cannot be integrated: {}", what));
  };
  require(is_real(signature.result.shape), "it must return a float or a double");
  const bool in_place = !signature.takes_copies;
  require(signature.parameters.size() + (in_place ? 1 : 0) <= LoadedCall::most_parameters,
          "it has too many parameters");
  LoadedCall call;
  call.body = in_place ? algorithms::call_through_pointers : function.body;
  call.result_size = signature.result.shape.size;
  call.component = {0, call.result_size == sizeof(float)};
  algorithms::PointerCall real{function.body, 0, 0};
  if (in_place) call.add_parameter(sizeof real);
  for (const abi::Parameter& parameter : signature.parameters) {
    const bool by_address = in_place && parameter.shape.indirect;
    const Shape shape = by_address ? detail::shape_of<std::uintptr_t>() : parameter.shape;
    real.pointers |= static_cast<std::uint32_t>(by_address) << real.parameter_count++;
    const std::uint32_t offset = call.add_parameter(shape.size);
    require(call.row_size <= row.size() && shape.alignment <= LoadedCall::alignment,
            "its arguments need more than 1,024 bytes, or an alignment above 8");
    if (const void* argument = *arguments++) {
      std::memcpy(&row[offset], by_address ? static_cast<const void*>(&argument) : argument, shape.size);
    } else {
      require(is_real(shape), "a variable must be a float or a double");
      call.variables[call.dimensions++] = {offset, shape.size == sizeof(float)};
    }
  }
  if (in_place) std::memcpy(row.data(), &real, sizeof real);
  if (call.dimensions == 0)
    throw Error(Cause::usage, "give a null argument for each variable of integration");
  return call;
}

}  // namespace
}  // namespace ferry::bindings

namespace bindings = ferry::bindings;
namespace detail = ferry::detail;
namespace runtime = ferry::runtime;

int ferry_load(const char* const* files, const char* const* flags, ferry_module** module) {
  return bindings::status_of("ferry_load", files && module, [&] {
    *module = nullptr;
    std::vector<runtime::SourceFile> sources;
    for (std::string& path : bindings::strings_of(files)) sources.push_back({std::move(path)});
    *module = new ferry_module{runtime::load_source(sources, bindings::strings_of(flags))};
  });
}

int ferry_load_string(const char* text, const char* name, const char* const* flags, ferry_module** module) {
  return bindings::status_of("ferry_load_string", text && name && module, [&] {
    *module = nullptr;
    *module = new ferry_module{runtime::load_source({{name, true, text}}, bindings::strings_of(flags))};
  });
}

void ferry_free_module(ferry_module* module) { delete module; }

const char* ferry_function_name_at(const ferry_module* module, size_t index) {
  return module != nullptr && index < module->names.size() ? module->names[index].c_str() : nullptr;
}

int ferry_find_function(const ferry_module* module, const char* name, const char* signature,
                        ferry_function** function) {
  return bindings::status_of("ferry_find_function", module && name && function, [&] {
    *function = nullptr;
    const auto shapes =
        signature != nullptr ? bindings::parse_signature(signature) : std::vector<detail::Shape>();
    const runtime::LoadedFunction loaded = runtime::find_function(*module->source, name, shapes);
    *function = new ferry_function{module->source, loaded, bindings::spell(loaded.signature)};
  });
}

void ferry_free_function(ferry_function* function) { delete function; }

ferry_pointer ferry_function_pointer(const ferry_function* function) {
  const int status = bindings::status_of("ferry_function_pointer", function != nullptr,
                                         [&] { detail::prepare_to_call(function->loaded.address); });
  return status == 0 ? reinterpret_cast<ferry_pointer>(function->loaded.address) : nullptr;
}

const char* ferry_function_signature(const ferry_function* function) {
  return function != nullptr ? function->spelling.c_str() : nullptr;
}

int ferry_map(const ferry_function* function, size_t n, const ferry_argument* arguments,
              size_t argument_count, void* results) {
  return bindings::status_of("ferry_map", function && (arguments || argument_count == 0), [&] {
    bindings::check_call(function->loaded, argument_count);
    if (n == 0) return;
    const ferry::abi::Signature& signature = function->loaded.signature;
    std::vector<detail::Column> columns;
    columns.reserve(argument_count + 1);
    const auto is_pointer = std::make_unique<bool[]>(argument_count + 1);
    for (std::size_t k = 0; k < argument_count; ++k) {
      columns.push_back(bindings::column_for(signature, signature.parameters[k], arguments[k]));
      is_pointer[k] = signature.parameters[k].shape.indirect;
    }
    if (const detail::Shape& shape = signature.result.shape; shape.size != 0) {
      if (results == nullptr) bindings::refuse_null("ferry_map");
      columns.push_back({results, shape.size, shape.alignment, detail::Column::write});
    }
    const detail::Body body = function->loaded.body;
    runtime::launch_on_elements(
        {n, signature.takes_copies ? body : nullptr, nullptr, columns.data(), columns.size()},
        {body, is_pointer.get(), signature.reach()}, bindings::thread_options());
  });
}

int ferry_integrate_function(const ferry_function* function, const void* const* arguments,
                             size_t argument_count, const double* from, const double* to,
                             const ferry_tolerance* tolerance, ferry_integral* result) {
  return bindings::status_of("ferry_integrate_function", function && arguments && from && to && result, [&] {
    bindings::check_call(function->loaded, argument_count);
    alignas(detail::LoadedCall::alignment) std::byte row[detail::LoadedCall::most_bytes]{};
    const detail::LoadedCall call = bindings::prepare_integrand(function->loaded, arguments, row);
    const ferry::Options options = bindings::with_tolerance(bindings::thread_options(), tolerance);
    ferry::Integral<> integral;
    double point[detail::most_dimensions]{};
    if (call.dimensions == 1) {
      detail::integrate_rows(call, row, 1, {*from, *to}, options, &integral);
      point[0] = integral.point;
    } else {
      integral = detail::integrate_box(call, row, {from, to, call.dimensions}, options, point);
    }
    *result = bindings::for_c(integral);
    bindings::require_convergence(integral, point, call.dimensions);
  });
}
