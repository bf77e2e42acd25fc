#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "cli/table/feed.hpp"
#include "cli/table/input_file.hpp"
#include "cli/table/npy/format.hpp"

namespace ferry::cli {

/// Streams a .npy file. A structured array's columns are its fields. A plain array's have no names, and
/// `divide_among` says how many there are.
class NpyFeed final : public Feed {
 public:
  /// `prefix` is the parameter, if the user named one, that a structured array's fields belong to.
  NpyFeed(InputFile file, const std::string& prefix);

  bool structured() const { return header_.structured; }
  std::uint64_t row_count() const { return header_.element_count / elements_per_row_; }

  /// Gives each row of a plain array as many values as the target has slots: one element, or all the
  /// elements that share a first index.
  void divide_among(const Target& target);

  const std::string& name() const override { return file_.name(); }
  const std::vector<std::string>& headings() const override { return headings_; }
  void connect(std::vector<Link> links, std::span<const Slot> slots) override;
  std::size_t read(Rows& rows, std::size_t wanted) override;
  std::string place(std::size_t row) const override;
  std::optional<double> expected_rows() const override { return static_cast<double>(row_count()); }

 private:
  [[noreturn]] void refuse_short() const;
  void gather_elements(std::uint64_t first, std::size_t count);
  void read_elements(std::uint64_t first_row, std::size_t count);
  void convert(const Link& link, std::byte* element, Rows& rows, std::size_t row) const;

  InputFile file_;
  NpyHeader header_;
  std::shared_ptr<const char> by_columns_;  // all the elements, if they are in Fortran's order
  std::vector<std::string> headings_;
  std::size_t elements_per_row_ = 1;
  std::vector<Link> links_;
  std::span<const Slot> slots_;
  std::string bytes_;
  std::uint64_t first_row_ = 0;  // of the latest read
  std::uint64_t next_row_ = 0;
};

}  // namespace ferry::cli
