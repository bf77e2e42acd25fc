#include "cli/table/arguments/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <utility>

#include "base/spelling.hpp"
#include "cli/table/csv/feed.hpp"
#include "cli/table/npy/archive_feed.hpp"
#include "cli/table/npy/feed.hpp"
#include "cli/table/parallel.hpp"
#include "cli/table/text.hpp"
#include "cli/table/value.hpp"

namespace ferry::cli {
namespace {

constexpr std::size_t most_listed = 12;

std::vector<ArrayShape> shapes_of(const abi::Signature& signature) {
  std::vector<ArrayShape> shapes;
  shapes.reserve(signature.parameters.size());
  for (const abi::Parameter& parameter : signature.parameters) {
    shapes.push_back({parameter.shape.size, parameter.shape.alignment});
  }
  return shapes;
}

/// Whether `--in TEXT` is NAME=FILE, rather than a path with an equals sign in it.
bool names_its_input(const std::string& text) {
  std::error_code ignored;
  return text.find('=') < text.find('/') && !std::filesystem::exists(text, ignored);
}

std::string listed(std::vector<std::string> words) {
  if (words.size() > most_listed) {
    words.resize(most_listed);
    words.emplace_back("...");
  }
  return fmt::format("{}", fmt::join(words, ", "));
}

std::string listed_headings(const Feed& feed) {
  std::vector<std::string> headings;
  for (const std::string& heading : feed.headings()) headings.push_back(in_quotes(heading));
  return listed(std::move(headings));
}

}  // namespace

std::string path_of_input(const std::string& text) {
  return names_its_input(text) ? text.substr(text.find('=') + 1) : text;
}

Inputs::Inputs(const abi::Signature& signature, const InputOptions& options)
    : names_(signature),
      shapes_(shapes_of(signature)),
      constants_(shapes_, 1),
      origins_(names_.slots().size()) {
  for (const std::string& text : options.limits) add_variable(parse_assignment("--over", text));
  for (const std::string& text : options.values) add_value(parse_assignment("--set", text));
  for (const std::string& text : options.ranges) add_range(parse_assignment("--range", text));
  for (const std::string& text : options.columns) {
    const auto [target, column, flag] = parse_assignment("--column", text);
    if (!target.scalar) fail(Cause::usage, "{}: {} has several fields; name one", flag, target.name);
    choices_.push_back({target.first, column});
  }
  const auto reads_standard_input = [](const std::string& text) {
    return text == "-" || text.ends_with("=-");
  };
  if (std::ranges::count_if(options.files, reads_standard_input) > 1) {
    fail(Cause::usage, "only one --in can read standard input");
  }
  CsvOptions csv = options.csv;
  if (options.files.size() > 1 && !csv.empty_rows) csv.empty_rows = EmptyRows::refuse;
  for (const std::string& text : options.files) {
    if (names_its_input(text)) {
      add_array(parse_assignment("--in", text));
    } else if (has_extension(text, ".npz")) {
      add_table(open_npz(text, names_));
    } else if (!has_extension(text, ".npy")) {
      add_table(open_csv(text, names_, choices_, csv));
    } else if (auto array = std::make_unique<NpyFeed>(InputFile(text), ""); array->structured()) {
      add_table(std::move(array));
    } else {
      fail(Cause::usage, "--in {0}: say which input the array is for, as in --in {1}={0}", text,
           names_.slots().empty() ? "x" : names_.slots()[0].heading);
    }
  }
  check_choices();
  settle_supplies(signature);
}

Inputs::Assignment Inputs::parse_assignment(const std::string& option, const std::string& text) const {
  const std::string flag = option + " " + text;
  const std::size_t equals = text.find('=');
  if (equals == text.npos) fail(Cause::usage, "{}: start with an input's name and '='", flag);
  return {names_.find(trimmed(std::string_view(text).substr(0, equals)), flag), text.substr(equals + 1),
          flag};
}

void Inputs::claim(const Target& target, const Origin& origin) {
  for (std::size_t slot = target.first; slot < target.first + target.count; ++slot) {
    if (!origins_[slot].flag.empty()) {
      fail(Cause::usage, "{} is given twice, by {} and by {}", names_.slots()[slot].heading,
           origins_[slot].flag, origin.flag);
    }
    origins_[slot] = origin;
  }
}

void Inputs::add_value(const Assignment& assignment) {
  const auto& [target, value, flag] = assignment;
  claim(target, {.flag = flag, .constant = true, .overrides_tables = true});
  const std::vector<std::string_view> parts =
      target.scalar ? std::vector<std::string_view>{value} : split(value, ',');
  if (parts.size() != target.count) {
    fail(Cause::usage, "{}: {} takes {}, with commas between them; or set {} and the others one by one", flag,
         target.name, counted(target.count, "value"), names_.slots()[target.first].heading);
  }
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Slot& slot = names_.slots()[target.first + i];
    const std::string_view text = slot.field.kind == abi::Field::text ? parts[i] : trimmed(parts[i]);
    if (const Problem problem = parse_value(text, slot.field, constants_.element(slot.array, 0))) {
      fail(Cause::usage, "{}: {} {}", flag, in_quotes(text), *problem);
    }
  }
}

void Inputs::add_range(const Assignment& assignment) {
  const auto& [target, value, flag] = assignment;
  if (!target.scalar) fail(Cause::usage, "{}: {} has several fields; name one", flag, target.name);
  claim(target, {.flag = flag, .overrides_tables = true});
  const Range& range = ranges_.emplace_back(value, names_.slots()[target.first], flag);
  constexpr std::uint64_t largest_grid = 1'000'000'000'000;
  if (range.count() > largest_grid / grid_size_) {
    fail(Cause::usage, "{}: the ranges make more than 10^12 points", flag);
  }
  grid_size_ *= range.count();
}

void Inputs::add_variable(const Assignment& assignment) {
  const auto& [target, value, flag] = assignment;
  if (!target.scalar) fail(Cause::usage, "{}: {} has several fields; name one", flag, target.name);
  claim(target, {.flag = flag, .constant = true, .overrides_tables = true});
  const std::vector<std::string_view> parts = split(value, ':');
  if (parts.size() != 2) fail(Cause::usage, "{}: write NAME=FROM:TO, as in x=0:inf", flag);
  const auto limit = [&](std::string_view text) {
    double number = 0;
    const Problem problem = parse_value(trimmed(text), {.kind = abi::Field::floating, .size = sizeof number},
                                        reinterpret_cast<std::byte*>(&number));
    if (problem || std::isnan(number)) {
      fail(Cause::usage, "{}: {} {}", assignment.flag, in_quotes(text), problem.value_or("is not a number"));
    }
    return number;
  };
  variables_.push_back({names_.slots()[target.first], limit(parts[0]), limit(parts[1])});
}

void Inputs::add_array(const Assignment& assignment) {
  const auto& [target, path, flag] = assignment;
  if (has_extension(path, ".csv")) {
    fail(Cause::usage, "{}: NAME=FILE is for .npy arrays; use --in {}, with --column {}=COLUMN if need be",
         flag, path, target.name);
  }
  auto array = std::make_unique<NpyFeed>(
      has_extension(path, ".npz") ? open_npz_array(path, names_, target) : InputFile(path), target.name);
  if (array->structured()) return add_table(std::move(array));
  claim(target, {.flag = flag});
  array->divide_among(target);
  std::vector<Link> links;
  links.reserve(target.count);
  for (std::size_t i = 0; i < target.count; ++i) links.push_back({i, target.first + i});
  array->connect(std::move(links), names_.slots());
  feeds_.push_back(std::move(array));
}

void Inputs::add_table(std::unique_ptr<Feed> feed) {
  std::vector<bool> taken;
  taken.reserve(origins_.size());
  for (const Origin& origin : origins_) taken.push_back(!origin.flag.empty());
  const std::vector<Link> offered =
      link_columns(feed->headings(), names_, choices_, taken, feed->heading_place());
  std::vector<Link> links;
  for (const Link& link : offered) {
    if (origins_[link.slot].overrides_tables) {
      say(fmt::format("{} takes the place of the column {} of {}", origins_[link.slot].flag,
                      in_quotes(feed->headings()[link.column]), feed->name()));
    } else {
      claim({.first = link.slot, .count = 1}, {.flag = "--in " + feed->name()});
      links.push_back(link);
    }
  }
  table_ = feeds_.emplace_back(std::move(feed)).get();
  if (offered.empty()) {
    check_choices();
    std::vector<std::size_t> missing;
    for (std::size_t slot = 0; slot < taken.size(); ++slot) {
      if (!taken[slot]) missing.push_back(slot);
    }
    if (!missing.empty()) refuse_missing(missing);
    fail(Cause::code, "{}: no column is named after an input", table_->heading_place());
  }
  feeds_.back()->connect(std::move(links), names_.slots());
}

void Inputs::check_choices() const {
  for (const ColumnChoice& choice : choices_) {
    if (!table_) fail(Cause::usage, "--column chooses from a table, but no --in gives one");
    const auto has_it = [&](const auto& feed) { return find_column(feed->headings(), choice).has_value(); };
    if (std::ranges::any_of(feeds_, has_it)) continue;
    if (all_digits(choice.column)) {
      fail(Cause::code, "{}: --column asks for column {}, but there {}; leave out any title with --skip-line",
           table_->heading_place(), choice.column,
           table_->headings().size() == 1 ? "is only one" : fmt::format("are {}", table_->headings().size()));
    }
    fail(Cause::code, "{}: --column needs one column named {}, and the columns are {}",
         table_->heading_place(), in_quotes(choice.column), listed_headings(*table_));
  }
}

void Inputs::settle_supplies(const abi::Signature& signature) {
  for (const abi::Parameter& parameter : signature.parameters) {
    supplies_.push_back(parameter.writable ? Supply::none : Supply::constant);
  }
  for (std::size_t index = 0; index < origins_.size(); ++index) {
    if (origins_[index].flag.empty()) continue;
    const Slot& slot = names_.slots()[index];
    Supply& supply = supplies_[slot.array];
    supply = std::max(supply, origins_[index].constant ? Supply::constant : Supply::varying);
    if (!origins_[index].constant) varying_.push_back(slot);
  }
  std::vector<std::size_t> missing;
  for (std::size_t index = 0; index < origins_.size(); ++index) {
    const bool needed = supplies_[names_.slots()[index].array] != Supply::none;
    if (needed && origins_[index].flag.empty()) missing.push_back(index);
  }
  if (!missing.empty()) refuse_missing(missing);
  for (std::size_t array = 0; array < shapes_.size(); ++array) {
    shapes_[array].shared = supplies_[array] != Supply::varying;
  }
}

void Inputs::refuse_missing(const std::vector<std::size_t>& missing) const {
  std::vector<std::string> wanted;
  wanted.reserve(missing.size());
  for (const std::size_t slot : missing) wanted.push_back(names_.slots()[slot].heading);
  if (!table_) {
    fail(Cause::usage,
         "no value is given for {0}; use --set {1}=VALUE, --range {1}=FROM:TO:COUNT or --in TABLE.csv",
         listed(wanted), wanted[0]);
  }
  std::vector<std::string> unused;
  for (const std::string& heading : table_->headings()) {
    if (!heading.empty() && names_.match_heading(heading).targets.empty()) unused.push_back(heading);
  }
  fail(
      Cause::code,
      "{0}: there is no column for {1}{2}\n  The columns are {3}.\n  Choose one with --column {4}=COLUMN, or "
      "give a value with --set {4}=VALUE.",
      table_->heading_place(), listed(wanted), runtime::suggest_nearest(wanted[0], unused),
      listed_headings(*table_), wanted[0]);
}

std::size_t Inputs::row_bytes() const {
  std::size_t bytes = 0;
  for (const ArrayShape& shape : shapes_) bytes += shape.shared ? 0 : shape.element_size;
  return bytes;
}

Rows Inputs::make_rows(std::size_t capacity) const {
  Rows rows(shapes_, capacity);
  for (std::size_t array = 0; array < shapes_.size(); ++array) {
    std::memcpy(rows.element(array, 0), constants_.element(array, 0), shapes_[array].element_size);
  }
  return rows;
}

std::size_t Inputs::read_files(Rows& rows, std::size_t wanted) {
  std::size_t count = file_rows_read_ == 0 ? 1 : 0;  // with no file, there is one row
  for (std::size_t i = 0; i < feeds_.size(); ++i) {
    const std::size_t got = feeds_[i]->read(rows, wanted);
    if (i > 0 && got != count) {
      fail(Cause::code, "{} ends after {}, but {} has more", feeds_[got < count ? i : 0]->name(),
           counted(file_rows_read_ + std::min(got, count), "row"), feeds_[got < count ? 0 : i]->name());
    }
    count = got;
  }
  for (std::size_t index = 0; index < origins_.size(); ++index) {
    const Slot& slot = names_.slots()[index];
    if (!origins_[index].constant || shapes_[slot.array].shared) continue;
    for (std::size_t row = 0; row < count; ++row) {
      copy_value(slot.field, constants_.element(slot.array, 0), slot.field, rows.element(slot.array, row));
    }
  }
  file_rows_read_ += count;
  return count;
}

std::size_t Inputs::read(Rows& rows, std::size_t wanted) {
  if (ranges_.empty()) return read_files(rows, wanted);
  if (batch_end_ == staged_end_) {
    const std::size_t to_stage = std::max<std::uint64_t>(1, wanted / grid_size_);
    staged_ = make_rows(to_stage);
    staged_end_ = read_files(*staged_, to_stage) * grid_size_;
    batch_end_ = 0;
  }
  batch_start_ = batch_end_;
  batch_end_ = std::min(batch_start_ + wanted, staged_end_);
  for_each_block(batch_end_ - batch_start_, 8 * rows_per_block, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) {
      std::uint64_t point = batch_start_ + row;
      rows.copy_row(row, *staged_, point / grid_size_);
      for (auto range = ranges_.rbegin(); range != ranges_.rend(); point /= range++->count()) {
        range->store(point % range->count(), rows, row);
      }
    }
  });
  return batch_end_ - batch_start_;
}

std::string Inputs::describe(const Rows& rows, std::size_t row) const {
  std::vector<std::string> places;
  places.reserve(feeds_.size());
  for (const auto& feed : feeds_) places.push_back(feed->place((batch_start_ + row) / grid_size_));
  std::vector<std::string> values;
  for (const Slot& slot : varying_.empty() ? names_.slots() : varying_) {
    const auto is_this = [&](const Variable& variable) { return variable.slot.name == slot.name; };
    if (supplies_[slot.array] == Supply::none || std::ranges::any_of(variables_, is_this)) continue;
    const std::string text = value_text(slot.field, rows.element(slot.array, row));
    values.push_back(slot.heading + "=" + (slot.field.kind == abi::Field::text ? in_quotes(text) : text));
  }
  if (places.empty()) return values.empty() ? "the only row" : listed(values);
  return fmt::format("{} ({})", listed(places), listed(values));
}

std::optional<double> Inputs::expected_rows() const {
  const std::optional<double> file_rows = feeds_.empty() ? 1.0 : feeds_[0]->expected_rows();
  if (!file_rows) return std::nullopt;
  return *file_rows * static_cast<double>(grid_size_);
}

}  // namespace ferry::cli
