#include "cli/job/job.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <map>

#include "base/settings.hpp"
#include "base/threads/sharing.hpp"
#include "cli/job/expression.hpp"
#include "cli/job/overwriting.hpp"
#include "cli/job/signals.hpp"
#include "cli/table/messages.hpp"
#include "cli/table/text.hpp"
#include "ferry/report.hpp"
#include "runtime/kernels/native.hpp"

namespace ferry::cli {
namespace {

using detail::Column;

constexpr std::size_t most_batch_rows = std::size_t{1} << 20;
constexpr std::size_t most_batch_bytes = std::size_t{64} << 20;

/// The exception being handled: "std::domain_error: no root".
std::string describe_exception() {
  const std::type_info* type = ::abi::__cxa_current_exception_type();
  const std::unique_ptr<char, void (*)(void*)> name(
      type ? ::abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr) : nullptr, std::free);
  const std::string type_name = name ? name.get() : "unknown";
  try {
    throw;
  } catch (const std::exception& exception) {
    return fmt::format("{}: {}", type_name, exception.what());
  } catch (const char* text) {
    return in_quotes(text);
  } catch (...) {
    return fmt::format("an exception of type {}", type_name);
  }
}

[[noreturn]] void refuse_unmappable(const abi::Signature& signature) {
  fail(Cause::code, "{}: {} cannot be mapped: {}", signature.location, signature.name, signature.unmappable);
}

void refuse_opaque_fields(const abi::Signature& signature, const abi::Parameter& parameter,
                          const std::string& name) {
  for (const abi::Field& field : parameter.fields) {
    if (field.kind != abi::Field::opaque) continue;
    fail(Cause::code,
         "{}: {} ({}) is a pointer, a union or another type that a table cannot hold.\n  Write a function "
         "that takes and returns numbers or plain structs and calls {}, and name that one with --fn.",
         signature.location, join_path(name, field.path), parameter.spelling, signature.name);
  }
}

/// An array holds the results alone, so only its position ties one to its row.
InputOptions input_options(const Request& request) {
  InputOptions options = request.inputs;
  if (has_extension(request.output, ".npy") && !options.csv.empty_rows)
    options.csv.empty_rows = EmptyRows::refuse;
  return options;
}

Program load_for_tables(const Request& request) {
  Program program = load_program(request);
  const abi::Signature& signature = program.function.signature;
  if (!signature.unmappable.empty()) refuse_unmappable(signature);
  for (const abi::Parameter& parameter : signature.parameters) {
    refuse_opaque_fields(signature, parameter, parameter.name);
  }
  refuse_opaque_fields(signature, signature.result, "result");
  return program;
}

}  // namespace

Program load_program(const Request& request) {
  std::vector<runtime::SourceFile> files;
  files.reserve(request.sources.size());
  for (const std::string& path : request.sources) files.push_back({path});
  if (!request.expression.empty()) files.push_back(file_for_expression(request.expression, request.inputs));
  Program program;
  try {
    const RunningUserCode running("the code that runs when the files are loaded");
    program.source = runtime::load_source(files, request.compiler_flags);
  } catch (const Error&) {
    throw;
  } catch (...) {
    fail(Cause::code, "the code that runs when the files are loaded threw {}", describe_exception());
  }
  refuse_overwriting(request, program.source->files_read());
  program.function = runtime::find_function(*program.source, request.function);
  if (!program.function.body) refuse_unmappable(program.function.signature);
  return program;
}

std::vector<Column> columns_of(const abi::Signature& signature) {
  std::vector<Column> columns;
  const auto add = [&](const abi::Parameter& parameter, Column::Access access) {
    columns.push_back({nullptr, parameter.shape.size, parameter.shape.alignment, access});
  };
  for (const abi::Parameter& parameter : signature.parameters) {
    if (parameter.shape.indirect && !signature.unmappable.empty()) {
      add(parameter, Column::address);
    } else {
      add(parameter, parameter.writable ? Column::update : Column::read);
    }
  }
  if (signature.result.shape.size > 0) add(signature.result, Column::write);
  return columns;
}

Job::Job(const Request& request)
    : options_(runtime::with_environment(request.options)),
      early_start_(runtime::start_early(options_.device)),
      program_(load_for_tables(request)),
      inputs_(program_.function.signature, input_options(request)),
      progress_(!options_.verbose) {
  if (options_.threads) runtime::limit_own_threads(options_.threads);
  plan_columns();
  name_results();
}

void Job::plan_columns() {
  const abi::Signature& signature = program_.function.signature;
  const auto add = [&](const abi::Parameter& parameter, Column::Access access) {
    columns_.push_back({nullptr, parameter.shape.size, parameter.shape.alignment, access});
    result_shapes_.push_back(
        {columns_.back().is_written() ? parameter.shape.size : 0, parameter.shape.alignment});
  };
  for (std::size_t index = 0; index < signature.parameters.size(); ++index) {
    const abi::Parameter& parameter = signature.parameters[index];
    const Supply supply = inputs_.supply(index);
    if (parameter.writable) {
      add(parameter, supply == Supply::none ? Column::write : Column::update);
    } else {
      add(parameter, supply == Supply::varying ? Column::read : Column::shared);
    }
  }
  if (signature.result.shape.size > 0) add(signature.result, Column::write);
}

void Job::name_results() {
  const abi::Signature& signature = program_.function.signature;
  const bool returns = signature.result.shape.size > 0;
  for (const Slot& slot : inputs_.slots()) {
    const Column::Access access = columns_[slot.array].access;
    if (access == Column::write || (access == Column::update && !returns)) results_.push_back(slot);
  }
  for (const abi::Field& field : signature.result.fields) {
    const std::string name = join_path(signature.name, field.path);
    const bool has_own_name = !field.path.empty() && !field.path.starts_with('[');
    results_.push_back({name, has_own_name ? field.path : name, columns_.size() - 1, field});
  }
  if (results_.empty()) {
    fail(Cause::code, "{}: {} gives no result: it returns nothing, and has no pointer to write through",
         signature.location, signature.name);
  }
  std::map<std::string, int> uses;
  for (const Slot& slot : results_) ++uses[slot.heading];
  for (Slot& slot : results_) {
    if (uses[slot.heading] > 1) slot.heading = slot.name;
  }
}

std::uint64_t Job::for_each_batch(const std::function<void(const Batch&)>& visit, Batches batches) {
  std::size_t row_bytes = 1 + inputs_.row_bytes();
  for (const ArrayShape& shape : result_shapes_) row_bytes += shape.element_size;
  const std::size_t capacity = std::clamp<std::size_t>(most_batch_bytes / row_bytes, 1, most_batch_rows);
  Rows arguments = inputs_.make_rows(capacity);

  // A bar moves once for each batch, so while there is one, batches start small and grow until they are slow.
  // On a GPU they always grow, as a small one takes no less time than one that fills it.
  constexpr std::size_t first_batch_rows = 1024;
  constexpr std::chrono::milliseconds slow(250);
  std::size_t wanted =
      progress_.enabled() && batches == Batches::paced ? std::min(first_batch_rows, capacity) : capacity;
  std::uint64_t total = 0;
  while (const std::size_t count = inputs_.read(arguments, wanted)) {
    progress_.advance(0, inputs_.expected_rows());
    const auto start = std::chrono::steady_clock::now();
    visit({arguments, count});
    const std::chrono::duration<double> compiling(last_report().compile_seconds);
    if (std::chrono::steady_clock::now() - start - compiling < slow ||
        last_report().device.kind == Device::gpu) {
      wanted = std::min(8 * wanted, capacity);
    }
    progress_.advance(count, inputs_.expected_rows());
    total += count;
  }
  return total;
}

void Job::run_rows(const Batch& batch, Rows& results, std::size_t begin, std::size_t end,
                   const Runner& runner) const {
  std::vector<Column> columns = columns_;
  for (std::size_t array = 0; array < columns.size(); ++array) {
    Column& column = columns[array];
    column.data = column.is_written() ? results.element(array, begin)
                                      : const_cast<std::byte*>(batch.arguments.element(array, begin));
    for (std::size_t row = begin; column.access == Column::update && row < end; ++row) {
      std::memcpy(results.element(array, row), batch.arguments.element(array, row), column.element_size);
    }
  }
  runner({end - begin, program_.function.body, nullptr, columns.data(), columns.size()}, begin);
}

Rows Job::run(const Batch& batch, const Runner& runner) const {
  Rows results(result_shapes_, batch.count);
  run_and_blame(batch,
                [&](std::size_t begin, std::size_t end) { run_rows(batch, results, begin, end, runner); });
  return results;
}

void Job::run_and_blame(const Batch& batch, const std::function<void(std::size_t, std::size_t)>& work) const {
  std::string thrown;
  try {
    return work(0, batch.count);
  } catch (const Error& error) {
    if (error.item().value_or(batch.count) >= batch.count) throw;
    fail(error.cause(), "{}\n  The input was {}.", error.what(),
         inputs_.describe(batch.arguments, *error.item()));
  } catch (...) {
    thrown = describe_exception();
  }

  // The user's exception does not say which row it came from. Halving finds the first, for no more work than
  // one more run of the batch.
  const auto throws = [&](std::size_t begin, std::size_t end) {
    try {
      work(begin, end);
      return false;
    } catch (...) {
      thrown = describe_exception();
      return true;
    }
  };
  std::size_t first = 0;
  bool confirmed = true;
  for (std::size_t end = batch.count; end - first > 1;) {
    const std::size_t middle = first + (end - first) / 2;
    confirmed = throws(first, middle);
    (confirmed ? end : first) = middle;
  }
  const std::string& name = program_.function.signature.name;
  if (!confirmed && !throws(first, first + 1)) fail(Cause::code, "{} threw {}", name, thrown);
  fail(Cause::code, "{} threw {}\n  The input was {}.", name, thrown,
       inputs_.describe(batch.arguments, first));
}

Rows Job::launch(const Batch& batch, Device device) const {
  return run(batch, [&](const detail::Loop& loop, std::size_t /*first_row*/) {
    const RunningUserCode running(program_.function.signature.name, [] {
      return "  To find the row, run 'ferry verify' with the same files and inputs.\n";
    });
    detail::launch(loop, device, options_.threads, options_.verbose);
  });
}

void Job::inspect(const Batch& batch, const std::function<void(const detail::Loop&)>& look) const {
  run(batch, [&](const detail::Loop& loop, std::size_t /*first_row*/) { look(loop); });
}

Rows Job::run_reference(const Batch& batch) const {
  auto interpret = program_.function.interpret;
  if (!interpret) return run_natively(batch);
  return run(batch, [&](detail::Loop loop, std::size_t /*first_row*/) {
    loop.context = &interpret;
    loop.body = [](std::size_t, void* context, void* const* elements) {
      (*static_cast<decltype(interpret)*>(context))(elements);
    };
    runtime::run_natively(loop, 0, loop.count);
  });
}

Rows Job::run_natively(const Batch& batch) const {
  return run(batch, [&](detail::Loop loop, std::size_t first_row) {
    struct Tracker {
      detail::Body body;
      std::atomic<std::size_t> item;
    } tracker{loop.body, 0};
    loop.context = &tracker;
    loop.body = [](std::size_t item, void* context, void* const* elements) {
      Tracker& tracker = *static_cast<Tracker*>(context);
      tracker.item.store(item, std::memory_order_relaxed);
      tracker.body(item, nullptr, elements);
    };
    const RunningUserCode running(program_.function.signature.name, [&] {
      return fmt::format("  The input was {}.\n",
                         inputs_.describe(batch.arguments, first_row + tracker.item));
    });
    runtime::run_natively(loop, 0, loop.count);
  });
}

}  // namespace ferry::cli
