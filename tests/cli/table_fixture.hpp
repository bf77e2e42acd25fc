// Describes functions by hand, and shows what the table code would feed them.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/table/arguments/inputs.hpp"
#include "cli/table/results/writer.hpp"
#include "common/shell.hpp"
#include "ferry/error.hpp"

namespace ferry::cli {

using abi::Field;
using test::contents;
using test::save;

inline const Field real{.kind = Field::floating, .size = 8};
inline const Field whole{.kind = Field::signed_integer, .size = 4};
inline const Field letter{.kind = Field::character, .size = 1};
inline const Field text{.kind = Field::text, .size = 16};

/// A struct with these fields, one after another.
inline abi::Parameter record(std::string name, const std::vector<std::pair<std::string, Field>>& fields) {
  abi::Parameter parameter{.name = std::move(name), .shape = {.alignment = 1}};
  for (auto [path, field] : fields) {
    field.path = path;
    field.offset = static_cast<std::uint32_t>(parameter.shape.size);
    parameter.shape.size += field.size;
    parameter.fields.push_back(field);
  }
  return parameter;
}

inline abi::Parameter scalar(std::string name, const Field& field = real) {
  return record(std::move(name), {{"", field}});
}

class TableTest : public testing::Test {
 protected:
  /// Writes the varying inputs, or all of them, as if they were results.
  void copy(const InputOptions& options, const std::string& path) const {
    Inputs inputs({.name = "f", .parameters = parameters}, options);
    const auto writer = open_writer(path, {}, show_constants ? inputs.slots() : inputs.varying());
    Rows rows = inputs.make_rows(batch_rows);
    while (const std::size_t count = inputs.read(rows, batch_rows)) writer->write(rows, rows, count);
    writer->finish();
  }

  /// The inputs as a clean table, or "STATUS: MESSAGE" if they are refused.
  std::string read(const InputOptions& options) const {
    try {
      copy(options, "clean.csv");
      return contents("clean.csv");
    } catch (const Error& error) {
      return fmt::format("{}: {}", static_cast<int>(error.cause()), error.what());
    }
  }

  std::string read_table(std::string_view bytes, const CsvOptions& csv = {}) const {
    return read({.files = {save("t.csv", bytes)}, .csv = csv});
  }

  std::vector<abi::Parameter> parameters = {scalar("x"), scalar("y")};
  std::size_t batch_rows = 5;
  bool show_constants = false;

 private:
  test::ScratchFolder folder_;
};

}  // namespace ferry::cli
