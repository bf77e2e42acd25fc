#include "cli/table/results/writer.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "cli/table/messages.hpp"
#include "cli/table/npy/layout.hpp"
#include "cli/table/output_file.hpp"
#include "cli/table/parallel.hpp"
#include "cli/table/text.hpp"
#include "cli/table/value.hpp"

namespace ferry::cli {
namespace {

/// Appends text so that a CSV reader gets it back, and a spreadsheet does not run it as a formula.
void append_text(std::string& out, std::string_view text) {
  const std::string_view visible = trimmed(text);
  const bool formula = visible.find_first_of("=+-@\r") == 0;
  const auto special = [](unsigned char c) { return c < ' ' || c == '"' || c == ',' || c == ';'; };
  const bool quote = text.empty() || visible != text || std::ranges::any_of(text, special);
  if (quote) out += '"';
  if (formula) out += '\'';
  for (const char c : text) out.append(c == '"' ? 2 : 1, c);
  if (quote) out += '"';
}

void append_cells(std::string& out, std::span<const Slot> slots, const Rows& rows, std::size_t row) {
  for (const Slot& slot : slots) {
    if (slot.field.kind == abi::Field::text) {
      append_text(out, value_text(slot.field, rows.element(slot.array, row)));
    } else {
      append_value(out, slot.field, rows.element(slot.array, row));
    }
    out += ',';
  }
}

/// Where a result would share a heading with an input, all the fields of its struct get a suffix.
void tell_results_from_inputs(std::vector<Slot>& results, const std::vector<Slot>& inputs) {
  std::set<std::string> taken;
  for (const Slot& slot : inputs) taken.insert(slot.heading);
  for (const Slot& clashing : results) {
    while (taken.contains(clashing.heading)) {
      for (Slot& slot : results) slot.heading += slot.array == clashing.array ? "_out" : "";
    }
  }
}

class CsvWriter final : public Writer {
 public:
  CsvWriter(const std::string& path, std::vector<Slot> inputs, std::vector<Slot> results)
      : file_(path), inputs_(std::move(inputs)), results_(std::move(results)) {
    if (!file_.is_stream() && !has_extension(path, ".csv")) {
      fail(Cause::usage, "--out {}: the name must end in .csv or .npy", path);
    }
    tell_results_from_inputs(results_, inputs_);
    for (const std::vector<Slot>* slots : {&inputs_, &results_}) {
      for (const Slot& slot : *slots) {
        append_text(header_, slot.heading);
        header_ += ',';
      }
    }
    header_.back() = '\n';
  }

  void write(const Rows& inputs, const Rows& results, std::size_t count) override {
    constexpr std::size_t cells_per_block = 8192;
    const std::size_t block_rows = 1 + cells_per_block / (inputs_.size() + results_.size());
    write_header();
    for (std::size_t first = 0; first < count; first += block_rows * blocks_.size()) {
      const std::size_t rows = std::min(count - first, block_rows * blocks_.size());
      for_each_block(rows, block_rows, [&](std::size_t begin, std::size_t end) {
        // Neighbouring strings share a cache line, so each is moved out while it grows.
        std::string text = std::move(blocks_[begin / block_rows]);
        for (std::size_t row = first + begin; row < first + end; ++row) {
          append_cells(text, inputs_, inputs, row);
          append_cells(text, results_, results, row);
          text.back() = '\n';
        }
        blocks_[begin / block_rows] = std::move(text);
      });
      for (std::string& block : blocks_) {
        file_.write(block);
        block.clear();
      }
    }
  }

  void finish() override {
    write_header();
    file_.commit();
  }

 private:
  /// The header waits for the first results, so that a run that fails at once prints nothing.
  void write_header() { file_.write(std::exchange(header_, {})); }

  OutputFile file_;
  std::vector<Slot> inputs_;
  std::vector<Slot> results_;
  std::string header_;
  std::vector<std::string> blocks_{128};
};

class NpyWriter final : public Writer {
 public:
  NpyWriter(const std::string& path, std::vector<Slot> results) : file_(path), results_(std::move(results)) {
    if (file_.is_stream()) fail(Cause::usage, "--out {}: a .npy array needs an ordinary file", path);
    for (const Slot& slot : results_) {
      packed_.push_back({.kind = slot.field.kind, .offset = row_size_, .size = slot.field.size});
      row_size_ += slot.field.size;
    }
    file_.write(header());
  }

  void write(const Rows& /*inputs*/, const Rows& results, std::size_t count) override {
    bytes_.resize(count * row_size_);
    for_each_block(count, 8 * rows_per_block, [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row) {
        for (std::size_t i = 0; i < results_.size(); ++i) {
          copy_value(results_[i].field, results.element(results_[i].array, row), packed_[i],
                     reinterpret_cast<std::byte*>(&bytes_[row * row_size_]));
        }
      }
    });
    file_.write(bytes_);
    count_ += count;
  }

  void finish() override {
    file_.rewrite_start(header());
    file_.commit();
  }

 private:
  std::string header() const {
    return make_npy_header(results_, results_.size() > 1 || !results_[0].field.path.empty(), count_);
  }

  OutputFile file_;
  std::vector<Slot> results_;
  std::vector<abi::Field> packed_;
  std::uint32_t row_size_ = 0;
  std::uint64_t count_ = 0;
  std::string bytes_;
};

}  // namespace

std::unique_ptr<Writer> open_writer(const std::string& path, const std::vector<Slot>& inputs,
                                    const std::vector<Slot>& results) {
  if (has_extension(path, ".npy")) return std::make_unique<NpyWriter>(path, results);
  return std::make_unique<CsvWriter>(path, inputs, results);
}

}  // namespace ferry::cli
