#include "fuzz/targets.hpp"

#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "cli/table/arguments/inputs.hpp"
#include "cli/table/results/writer.hpp"
#include "cli/table/text.hpp"
#include "ferry/error.hpp"
#include "frontend/lua/live/bytecode.hpp"
#include "runtime/code/cache.hpp"

namespace ferry::fuzz {
namespace {

using abi::Field;

constexpr std::size_t batch_rows = 7;
constexpr std::size_t most_batches = 30;

void require(bool property, const char* what) {
  if (!property) throw std::logic_error(what);
}

/// The first bytes of an input make the choices that a user makes outside the file.
unsigned take_choice(std::string_view& input) {
  if (input.empty()) return 0;
  const unsigned choice = static_cast<unsigned char>(input.front() - 'a');
  input.remove_prefix(1);
  return choice;
}

Field choose_field(unsigned choice) {
  static const std::vector<Field> fields{
      {.kind = Field::floating, .size = 8},
      {.kind = Field::signed_integer, .size = 4},
      {.kind = Field::text, .size = 6},
      {.kind = Field::floating, .size = 4},
      {.kind = Field::floating, .size = 2},
      {.kind = Field::floating, .size = 16},
      {.kind = Field::extended, .size = 16},
      {.kind = Field::boolean, .size = 1},
      {.kind = Field::character, .size = 1},
      {.kind = Field::unsigned_integer, .size = 1},
      {.kind = Field::unsigned_integer, .size = 8},
      {.kind = Field::signed_integer, .size = 8},
      {.kind = Field::signed_integer, .size = 16},
      {.kind = Field::unsigned_integer, .size = 16},
      {.kind = Field::signed_integer, .size = 2, .bit_offset = 5, .bit_width = 7},
      {.kind = Field::signed_integer, .size = 4, .enumerators = {{"call", 0}, {"put", -1}}}};
  return fields[choice % fields.size()];
}

/// A function of a struct `p`, with a field x of any type and, unless the second choice is z, a field y.
abi::Signature take_signature(std::string_view& input) {
  abi::Parameter record{.name = "p", .shape = {.alignment = 1}};
  for (const char* name : {"x", "y"}) {
    const unsigned choice = take_choice(input);
    if (choice == 'z' - 'a' && !record.fields.empty()) break;
    Field& field = record.fields.emplace_back(choose_field(choice));
    field.path = name;
    field.offset = static_cast<std::uint32_t>(record.shape.size);
    record.shape.size += field.size;
  }
  return {.name = "f", .parameters = {record}};
}

cli::CsvOptions take_csv_options(std::string_view& input) {
  const unsigned choice = take_choice(input);
  cli::CsvOptions options;
  if (choice % 3 != 0) options.decimal = choice % 3 == 1 ? cli::Decimal::point : cli::Decimal::comma;
  if (choice / 3 % 2 != 0) options.percent = cli::Percent::number;
  if (choice / 6 % 3 != 0) options.totals = choice / 6 % 3 == 1 ? cli::Totals::skip : cli::Totals::keep;
  if (choice / 18 % 5 != 0) options.separator = ",;\t "[choice / 18 % 5 - 1];
  if (choice >= 180) options.skipped_lines = {2};
  return options;
}

/// Writes the first rows that the inputs give as a clean table, and returns it. Nothing if they are refused.
std::optional<std::string> tabulate(const abi::Signature& signature, const cli::InputOptions& options) {
  try {
    cli::Inputs inputs(signature, options);
    const auto writer = cli::open_writer("clean.csv", {}, inputs.slots());
    cli::Rows rows = inputs.make_rows(batch_rows);
    for (std::size_t batch = 0; batch < most_batches; ++batch) {
      const std::size_t count = inputs.read(rows, batch_rows);
      if (count == 0) break;
      require(count <= batch_rows && !inputs.describe(rows, count - 1).empty(), "a batch is malformed");
      writer->write(rows, rows, count);
    }
    writer->finish();
    return runtime::read_file("clean.csv");
  } catch (const Error& error) {
    require(error.cause() == Cause::code || error.cause() == Cause::usage, error.what());
    return std::nullopt;
  }
}

/// Whatever numbers were read must read back from ferry's own table of them. Text may gain an apostrophe.
bool read_and_read_back(const abi::Signature& signature, const cli::InputOptions& options) {
  const std::optional<std::string> clean = tabulate(signature, options);
  if (!clean) return false;
  for (const Field& field : signature.parameters[0].fields) {
    if (field.kind == Field::text || field.kind == Field::character) return true;
  }
  runtime::write_file("again.csv", *clean);
  require(tabulate(signature, {.files = {"again.csv"}}) == clean, "ferry's own table does not read back");
  return true;
}

bool table(std::string_view input) {
  const abi::Signature signature = take_signature(input);
  const cli::CsvOptions options = take_csv_options(input);
  runtime::write_file("in.csv", input);
  return read_and_read_back(signature, {.files = {"in.csv"}, .csv = options});
}

bool array(std::string_view input) {
  const abi::Signature signature = take_signature(input);
  const bool by_fields = take_choice(input) % 2 == 1;
  runtime::write_file("in.npy", input);
  return read_and_read_back(signature, {.files = {by_fields ? "in.npy" : "p=in.npy"}});
}

/// Each line is a letter, for --range, --set or --over, and that flag's value.
bool range(std::string_view input) {
  const abi::Signature signature = take_signature(input);
  cli::InputOptions options;
  for (std::string_view line : cli::split(input, '\n')) {
    if (line.empty()) continue;
    const std::array flags{&options.ranges, &options.values, &options.limits};
    std::vector<std::string>& flag = *flags[take_choice(line) % flags.size()];
    flag.emplace_back(line);
  }
  return read_and_read_back(signature, options);
}

bool bytecode(std::string_view input) {
  try {
    require(lua::read_bytecode(input) != nullptr, "a dump has no function");
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// An entry is read only as it was written, and only by its own key. The input is a payload and then an edit.
bool cache(std::string_view input) {
  setenv("FERRY_CACHE", "cache", 1);
  const abi::Hash key{1, 2};
  const abi::Hash other_key{2, take_choice(input)};
  const auto path_of = [](abi::Hash of) { return "cache/" + runtime::to_hex(of) + ".ferry"; };
  const unsigned start = take_choice(input);
  const unsigned length = take_choice(input);
  const std::string_view payload = input.substr(0, input.find('|'));
  const std::string_view inserted = input.substr(std::min(input.size(), payload.size() + 1));

  runtime::write_cache(key, payload);
  require(runtime::read_cache(key) == payload, "an entry does not read back");
  const std::string entry = runtime::read_file(path_of(key)).value_or("");
  runtime::write_file(path_of(other_key), entry);
  require(!runtime::read_cache(other_key), "another key's entry was taken");

  const std::string edited = std::string(entry).replace(start % (entry.size() + 1), length, inserted);
  runtime::write_file(path_of(key), edited);
  const std::optional<std::string> taken = runtime::read_cache(key);
  if (!taken) return false;
  // The fuzzer sees comparisons, so it can learn the checksum of another payload.
  runtime::write_cache(key, *taken);
  require(runtime::read_file(path_of(key)) == edited, "a damaged entry was taken");
  return true;
}

}  // namespace

const std::map<std::string, Target>& targets() {
  static const std::map<std::string, Target> all{
      {"table", table}, {"array", array}, {"range", range}, {"bytecode", bytecode}, {"cache", cache}};
  return all;
}

}  // namespace ferry::fuzz
