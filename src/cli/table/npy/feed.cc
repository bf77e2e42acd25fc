#include "cli/table/npy/feed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cli/table/parallel.hpp"
#include "cli/table/text.hpp"
#include "cli/table/value.hpp"

namespace ferry::cli {
namespace {

using abi::Field;

/// A member's value as a table would give it.
std::string text_of(const NpyMember& member, const std::byte* element) {
  if (!member.unicode) return value_text(member.field, element);
  std::string text;
  for (std::size_t at = 0; at < member.field.size; at += 4) {
    std::uint32_t code = 0;
    std::copy_n(element + member.field.offset + at, 4, reinterpret_cast<std::byte*>(&code));
    if (member.big_endian) code = __builtin_bswap32(code);
    if (code == 0) break;
    append_utf8(text, code);
  }
  return text;
}

}  // namespace

NpyFeed::NpyFeed(InputFile file, const std::string& prefix)
    : file_(std::move(file)), header_(read_npy_header(file_)) {
  for (const NpyMember& member : header_.members) headings_.push_back(join_path(prefix, member.field.path));
}

void NpyFeed::divide_among(const Target& target) {
  const std::size_t members = header_.members.size();
  if (target.count == members) return;
  std::uint64_t in_row = 1;
  for (std::size_t axis = 1; axis < header_.shape.size(); ++axis) in_row *= header_.shape[axis];
  if (target.count % members != 0 || in_row != target.count / members) {
    fail(Cause::code, "{} has shape ({}) and type {}, but {} takes {} in each row", name(),
         fmt::join(header_.shape, ", "), in_quotes(header_.members[0].type), target.name,
         counted(target.count, "number"));
  }
  elements_per_row_ = in_row;
}

void NpyFeed::connect(std::vector<Link> links, std::span<const Slot> slots) {
  const auto long_axes =
      std::ranges::count_if(header_.shape, [](std::uint64_t extent) { return extent > 1; });
  if (header_.fortran_order && long_axes > 1 && header_.element_count > 0) {
    by_columns_ = file_.map(header_.element_count * header_.element_size);
    if (!by_columns_) refuse_short();
  }
  for (const Link& link : links) {
    const NpyMember& member = header_.members[link.column % header_.members.size()];
    if (member.field.kind != Field::opaque) continue;
    fail(Cause::code, "{}: {} cannot be read from NumPy's type {}; convert it with astype(float)", name(),
         slots[link.slot].heading, in_quotes(member.type));
  }
  links_ = std::move(links);
  slots_ = slots;
}

std::size_t NpyFeed::read(Rows& rows, std::size_t wanted) {
  constexpr std::size_t chunk_bytes = std::size_t{8} << 20;
  const std::size_t size = header_.element_size;
  const std::size_t chunk_rows = std::max<std::size_t>(1, chunk_bytes / (size * elements_per_row_));
  const std::size_t total = std::min<std::uint64_t>(wanted, row_count() - next_row_);
  first_row_ = std::exchange(next_row_, next_row_ + total);
  for (std::size_t done = 0; done < total; done += chunk_rows) {
    const std::size_t count = std::min(chunk_rows, total - done);
    read_elements(first_row_ + done, count);
    for_each_block(count, 8 * rows_per_block, [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row) {
        for (const Link& link : links_) {
          const std::size_t part = link.column / header_.members.size();
          const std::size_t index = row * elements_per_row_ + part;
          convert(link, reinterpret_cast<std::byte*>(&bytes_[index * size]), rows, done + row);
        }
      }
    });
  }
  return total;
}

void NpyFeed::refuse_short() const {
  fail(Cause::code, "{} is cut short: its header promises {}", name(), counted(row_count(), "row"));
}

/// Leaves them in C's order.
void NpyFeed::read_elements(std::uint64_t first_row, std::size_t count) {
  if (by_columns_) return gather_elements(first_row * elements_per_row_, count * elements_per_row_);
  const std::size_t size = count * elements_per_row_ * header_.element_size;
  bytes_.clear();
  if (file_.append_to(bytes_, size) < size) refuse_short();
}

void NpyFeed::gather_elements(std::uint64_t first, std::size_t count) {
  const std::size_t size = header_.element_size;
  bytes_.resize(count * size);
  for_each_block(count, 8 * rows_per_block, [&](std::size_t begin, std::size_t end) {
    for (std::size_t element = begin; element < end; ++element) {
      // The last axis is the lowest digit of C's index, and the highest of Fortran's.
      std::uint64_t rest = first + element;
      std::uint64_t stored = 0;
      for (auto extent = header_.shape.rbegin(); extent != header_.shape.rend(); rest /= *extent++) {
        stored = stored * *extent + rest % *extent;
      }
      std::copy_n(by_columns_.get() + stored * size, size, &bytes_[element * size]);
    }
  });
}

void NpyFeed::convert(const Link& link, std::byte* element, Rows& rows, std::size_t row) const {
  const NpyMember& member = header_.members[link.column % header_.members.size()];
  const Field& from = member.field;
  const Slot& slot = slots_[link.slot];
  std::byte* target = rows.element(slot.array, row);
  const bool swap = member.big_endian && from.kind != Field::text;
  if (swap) std::reverse(element + from.offset, element + from.offset + from.size);

  Problem problem;
  if (from.kind == Field::text) {
    problem = parse_value(text_of(member, element), slot.field, target);
  } else if (from.kind == slot.field.kind && from.size == slot.field.size && is_real(from)) {
    copy_value(from, element, slot.field, target);
  } else {  // long double holds every number that NumPy can
    problem = store_number(load_number(from, element), slot.field, target);
  }
  if (problem) {
    fail(Cause::code, "{}: {}: {} {}", place(row), slot.heading, in_quotes(text_of(member, element)),
         *problem);
  }
  // Another slot may read the same member.
  if (swap) std::reverse(element + from.offset, element + from.offset + from.size);
}

std::string NpyFeed::place(std::size_t row) const { return fmt::format("{}[{}]", name(), first_row_ + row); }

}  // namespace ferry::cli
