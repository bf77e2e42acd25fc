// ferry._native, which ferry/_native.pyi describes. The calling rules are in Python, beside it.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "base/threads/entry.hpp"
#include "bindings/python/entry.hpp"
#include "bindings/python/errors.hpp"
#include "bindings/python/loops.hpp"
#include "bindings/python/memory.hpp"
#include "bindings/python/quick_call.hpp"
#include "ferry/ferry.h"

namespace ferry::python {
namespace {

namespace nb = nanobind;
using detail::Column;

/// An address, an element's size and alignment, and a Column::Access.
using PlainColumn = std::tuple<std::uintptr_t, std::size_t, std::size_t, int>;

std::vector<Column> columns_of(const std::vector<PlainColumn>& plain) {
  std::vector<Column> columns;
  columns.reserve(plain.size());
  for (const auto& [address, size, alignment, access] : plain)
    columns.push_back(
        {reinterpret_cast<void*>(address), size, alignment, static_cast<Column::Access>(access)});
  return columns;
}

std::string string_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

class Source {
 public:
  Source(const std::vector<std::pair<nb::bytes, std::optional<nb::bytes>>>& files,
         const std::vector<nb::bytes>& flags) {
    std::vector<runtime::SourceFile> sources;
    sources.reserve(files.size());
    for (const auto& [path, text] : files)
      sources.push_back({string_of(path), text.has_value(), text ? string_of(*text) : ""});
    std::vector<std::string> words;
    std::ranges::transform(flags, std::back_inserter(words), string_of);
    without_gil(nullptr, [&] { source_ = runtime::load_source(sources, words); });
  }

  std::vector<std::string> names() const { return source_->function_names(); }

  std::vector<Entry> overloads(const std::string& name) const {
    std::vector<Entry> entries;
    without_gil(nullptr, [&] {
      for (runtime::LoadedFunction& found :
           runtime::enter_runtime([&] { return source_->overloads(name, {}); }))
        entries.emplace_back(source_, std::move(found));
      if (entries.empty()) runtime::find_function(*source_, name);  // it suggests another name
    });
    return entries;
  }

  /// A Lua function, with the marked parameters as booleans.
  Entry with_booleans(const Entry& entry, const std::vector<bool>& marks) const {
    std::vector shapes{entry.signature().result.shape};
    for (const bool mark : marks)
      shapes.push_back(mark ? detail::shape_of<bool>() : detail::shape_of<double>());
    runtime::LoadedFunction found;
    without_gil(nullptr, [&] { found = runtime::find_function(*source_, entry.signature().name, shapes); });
    return {source_, std::move(found)};
  }

 private:
  std::shared_ptr<runtime::Source> source_;
};

nb::tuple describe(const abi::Parameter& parameter) {
  static constexpr const char* kinds[] = {"boolean",  "character", "signed", "unsigned",
                                          "floating", "extended",  "text",   "opaque"};
  nb::list fields;
  for (const abi::Field& field : parameter.fields) {
    fields.append(nb::make_tuple(field.path, field.bit_width != 0 ? "bit-field" : kinds[field.kind],
                                 field.offset, field.size, field.is_complex_part));
  }
  return nb::make_tuple(parameter.name, parameter.spelling, parameter.shape.size, parameter.shape.alignment,
                        parameter.shape.indirect, parameter.writable, parameter.is_array, fields);
}

void bind_options(nb::module_& module) {
  nb::class_<Options>(module, "Options")
      .def(
          "__init__",
          [](Options* options, const std::optional<std::string>& device, unsigned threads) {
            new (options) Options{device ? Device(*device) : Device(), threads};
          },
          nb::arg("device").none(), nb::arg("threads"))
      .def(
          "for_integrals",
          [](Options options, double relative, std::optional<double> absolute, std::size_t max_evaluations,
             int method, std::uint64_t seed) {
            options.relative_tolerance = relative;
            if (absolute) options.absolute_tolerance = detail::chosen_tolerance(*absolute);
            options.max_evaluations = max_evaluations;
            options.method = static_cast<Method>(method);
            options.seed = seed;
            return options;
          },
          nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg());
}

void bind_entry(nb::module_& module) {
  nb::class_<Entry>(module, "Entry")
      .def("describe",
           [](const Entry& entry) {
             const abi::Signature& signature = entry.signature();
             nb::list parameters;
             for (const abi::Parameter& parameter : signature.parameters)
               parameters.append(describe(parameter));
             return nb::make_tuple(signature.name, nb::bytes(signature.location.c_str()), parameters,
                                   describe(signature.result), entry.has_body() ? "" : signature.unmappable,
                                   signature.unmappable.empty() && signature.takes_copies);
           })
      .def("native_address", &Entry::native_address)
      .def("map", [](const Entry& entry, std::size_t count, const std::vector<PlainColumn>& columns,
                     const Options& options) { entry.map(count, columns_of(columns), options); })
      .def("for_each", &Entry::for_each)
      .def("integrate", [](const Entry& entry, std::size_t count, const Entry::Limits& limits,
                           const std::vector<double>& breaks, const std::vector<Entry::Strided>& fixed,
                           const Options& options) {
        const std::vector<Integral<>> results = entry.integrate(count, limits, breaks, fixed, options);
        static_assert(sizeof(Integral<>) == 40 && offsetof(Integral<>, verdict) == 25, "see _integrals.py");
        return nb::bytes(results.data(), results.size() * sizeof(Integral<>));
      });

  nb::class_<QuickCall>(module, "QuickCall")
      .def(nb::init<>())
      .def("_offer", &QuickCall::offer)
      .def("__call__",
           [](nb::pointer_and_handle<QuickCall> self, const nb::args& arguments, const nb::kwargs& keywords) {
             nb::object result = self.p->attempt(arguments, keywords);
             return result.is_valid() ? result : self.h.attr("_call")(arguments, keywords);
           });
}

void bind_functions(nb::module_& module) {
  module.def("version", ferry_version);
  module.def("describe_verdict", [](int verdict) { return ferry::describe(static_cast<Verdict>(verdict)); });
  module.def("copy", [](std::size_t count, const std::vector<PlainColumn>& plain, const Options& options) {
    const std::vector<Column> columns = columns_of(plain);
    without_gil(nullptr, [&] {
      detail::launch(
          {count, copying_body(columns.at(0).element_size), nullptr, columns.data(), columns.size()},
          options);
    });
  });
  module.def("sum", [](std::uintptr_t address, std::size_t count, std::size_t size, const Options& options) {
    double total = 0;
    without_gil(nullptr, [&] {
      total = size == sizeof(float) ? sum_of(reinterpret_cast<const float*>(address), count, options)
                                    : sum_of(reinterpret_cast<const double*>(address), count, options);
    });
    return total;
  });
  module.def("devices", [] {
    std::vector<DeviceInfo> found;
    without_gil(nullptr, [&] { found = devices(); });
    nb::list rows;
    for (const DeviceInfo& one : found)
      rows.append(nb::make_tuple(one.device.name(), one.available, one.description));
    return rows;
  });
  module.def("last_report", [] {
    Report report;
    without_gil(nullptr, [&] { report = latest_report(); });
    return nb::make_tuple(report.device.name(), report.reason, report.note, report.items, report.lanes,
                          report.compilations, report.bytes_to_device, report.bytes_from_device,
                          report.kernel_seconds, report.total_seconds);
  });
}

void bind(nb::module_& module) {
  nb::set_leak_warnings(false);
  translate_errors();
  bind_options(module);
  bind_entry(module);
  nb::class_<Source>(module, "Source")
      .def(nb::init<const std::vector<std::pair<nb::bytes, std::optional<nb::bytes>>>&,
                    const std::vector<nb::bytes>&>())
      .def("names", &Source::names)
      .def("overloads", &Source::overloads)
      .def("with_booleans", &Source::with_booleans);
  bind_functions(module);
  bind_memory(module);
}

}  // namespace
}  // namespace ferry::python

NB_MODULE(_native, module) { ferry::python::bind(module); }  // NOLINT
