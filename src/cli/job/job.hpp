// The user's function joined to its inputs: what every command that runs one starts from.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "cli/job/progress.hpp"
#include "cli/job/request.hpp"
#include "cli/table/arguments/inputs.hpp"
#include "runtime/launch/devices.hpp"
#include "runtime/load/source.hpp"

namespace ferry::cli {

/// A function with a loop body, and the code that it lives in.
struct Program {
  std::shared_ptr<runtime::Source> source;
  runtime::LoadedFunction function;
};

Program load_program(const Request& request);

/// The columns of a map in which every parameter varies, or else points to an array that all items share.
std::vector<detail::Column> columns_of(const abi::Signature& signature);

/// Rows of arguments.
struct Batch {
  const Rows& arguments;
  std::size_t count;
};

class Job {
 public:
  explicit Job(const Request& request);

  const runtime::LoadedFunction& function() const { return program_.function; }
  const Inputs& inputs() const { return inputs_; }
  /// What the function gives, as slots of the Rows that `launch` returns.
  const std::vector<Slot>& results() const { return results_; }
  Progress& progress() { return progress_; }

  /// Under a progress bar the first batches are small, unless they must be `full`.
  enum class Batches { paced, full };

  /// Reads the inputs in batches that fill a GPU, in bounded memory, and returns the number of rows.
  std::uint64_t for_each_batch(const std::function<void(const Batch&)>& visit,
                               Batches batches = Batches::paced);

  /// Runs the function on a batch, which is left as it was. A failure names the row.
  Rows launch(const Batch& batch, Device device) const;
  /// The same on one thread, with the host's own machine code. Even a crash names the row.
  Rows run_natively(const Batch& batch) const;
  /// The same in LuaJIT for Lua, and otherwise natively.
  Rows run_reference(const Batch& batch) const;
  /// Has `look` see the loop that `launch` would run.
  void inspect(const Batch& batch, const std::function<void(const detail::Loop&)>& look) const;
  bool is_lua() const { return program_.function.interpret != nullptr; }

  /// Has `work` run all rows of a batch, from begin to end. If it fails, the error names the row.
  void run_and_blame(const Batch& batch, const std::function<void(std::size_t, std::size_t)>& work) const;

  /// Runs a loop whose first item is that row of the batch.
  using Runner = std::function<void(const detail::Loop&, std::size_t first_row)>;
  /// Like `launch`, with the caller's own way of running the loop.
  Rows run(const Batch& batch, const Runner& runner) const;

 private:
  void plan_columns();
  void name_results();
  void run_rows(const Batch& batch, Rows& results, std::size_t begin, std::size_t end,
                const Runner& runner) const;

  Options options_;
  std::shared_ptr<void> early_start_;
  Program program_;
  Inputs inputs_;
  std::vector<detail::Column> columns_;    // without their data
  std::vector<ArrayShape> result_shapes_;  // one for each column; empty where the function only reads
  std::vector<Slot> results_;
  Progress progress_;
};

}  // namespace ferry::cli
