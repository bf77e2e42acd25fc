#include "cli/table/npy_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <string_view>

#include "cli/table/messages.hpp"
#include "cli/table/names.hpp"
#include "cli/table/text.hpp"

namespace ferry::cli {
namespace {

using abi::Field;

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t longest_header = std::size_t{1} << 20;
constexpr std::size_t largest_element = std::size_t{1} << 24;
constexpr std::size_t most_members = std::size_t{1} << 16;
constexpr std::size_t longest_name = 1000;
constexpr int deepest_nesting = 64;

/// A Python literal. A dictionary's items alternate between keys and values.
struct Literal {
  char opener = 0;  // the bracket or quote that starts it; 0 for a number or a word
  std::string text;
  std::vector<Literal> items;
};

class HeaderReader {
 public:
  explicit HeaderReader(InputFile& file) : file_(file) {}

  NpyHeader read() {
    const std::string text = read_dictionary_text();
    std::string_view rest = text;
    const Literal dictionary = parse(rest, 0);
    const Literal& type = entry(dictionary, "descr");
    header_.structured = type.opener == '[';
    header_.fortran_order = entry(dictionary, "fortran_order").text == "True";
    add_members(type, "");
    if (header_.element_size == 0 || header_.members.empty()) refuse("its elements are empty");

    const Literal& shape = entry(dictionary, "shape");
    if (shape.opener != '(') refuse("its shape is not a tuple");
    std::uint64_t bytes = header_.element_size;
    for (const Literal& extent : shape.items) {
      header_.shape.push_back(number(extent.text));
      if (__builtin_mul_overflow(bytes, header_.shape.back(), &bytes)) refuse("its shape is too large");
    }
    header_.element_count = bytes / header_.element_size;
    if (file_.size() && *file_.size() - file_.position() < bytes) {
      refuse(fmt::format("it is cut short, with {} of its {} bytes of data", *file_.size() - file_.position(),
                         bytes));
    }
    return header_;
  }

 private:
  [[noreturn]] void refuse(std::string_view reason) const {
    fail(Cause::code, "{} cannot be read as a NumPy array: {}", file_.name(), reason);
  }

  std::string read_bytes(std::size_t count) {
    std::string bytes;
    if (file_.append_to(bytes, count) < count) refuse("it ends inside its header");
    return bytes;
  }

  std::string read_dictionary_text() {
    std::string start;
    file_.append_to(start, magic.size());
    if (start.starts_with("PK")) refuse("it is an .npz archive; save each array with numpy.save");
    if (start != magic) refuse("it does not start as a .npy file does");
    const int version = static_cast<unsigned char>(read_bytes(2)[0]);
    if (version < 1 || version > 3) refuse(fmt::format("it has version {}, and ferry reads 1 to 3", version));
    const std::string length_bytes = read_bytes(version == 1 ? 2 : 4);
    std::uint32_t length = 0;
    std::memcpy(&length, length_bytes.data(), length_bytes.size());
    if (length > longest_header) refuse("its header is longer than 1 MiB");
    return read_bytes(length);
  }

  static void skip_separators(std::string_view& text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\n,:"), text.size()));
  }

  Literal parse(std::string_view& text, int depth) const {
    if (depth > deepest_nesting) refuse("its header is nested too deeply");
    skip_separators(text);
    if (text.empty()) refuse("its header is incomplete");
    if (const std::size_t bracket = std::string_view("([{").find(text[0]); bracket != text.npos) {
      Literal sequence{text[0]};
      text.remove_prefix(1);
      const std::string_view closer = std::string_view(")]}").substr(bracket, 1);
      for (skip_separators(text); !drop_prefix(text, closer); skip_separators(text)) {
        sequence.items.push_back(parse(text, depth + 1));
      }
      return sequence;
    }
    const bool quoted = text[0] == '\'' || text[0] == '"';
    const std::size_t end = quoted ? text.find(text[0], 1) : text.find_first_of(" ,:)]}");
    if (end == 0 || end == text.npos) refuse("its header is not a Python dictionary");
    Literal atom{quoted ? '\'' : '\0', std::string(quoted ? text.substr(1, end - 1) : text.substr(0, end))};
    text.remove_prefix(quoted ? end + 1 : end);
    return atom;
  }

  const Literal& entry(const Literal& dictionary, std::string_view key) const {
    for (std::size_t i = 0; i + 1 < dictionary.items.size(); i += 2) {
      if (dictionary.items[i].text == key) return dictionary.items[i + 1];
    }
    refuse(fmt::format("its header has no '{}'", key));
  }

  std::uint64_t number(std::string_view text) const {
    drop_suffix(text, "L");  // Python 2's long
    const std::optional<std::uint64_t> value = to_integer<std::uint64_t>(text);
    if (!value) refuse(fmt::format("{} in its header is not a size", in_quotes(text)));
    return *value;
  }

  void add_members(const Literal& type, const std::string& path) {
    if (++steps_ > 4 * most_members || header_.members.size() > most_members) {
      refuse(fmt::format("its elements have more than {} fields", most_members));
    }
    if (path.size() > longest_name) refuse("a field's name is too long");
    if (type.opener != '[') return add_scalar(type.text, path);
    for (const Literal& member : type.items) {
      if (member.items.size() < 2) refuse("a field has no type");
      const Literal& name = member.items[0].items.empty() ? member.items[0] : member.items[0].items.back();
      const std::span<const Literal> extents =
          member.items.size() > 2 ? member.items[2].items : std::span<const Literal>();
      add_array(member.items[1], extents, join_path(path, name.text));
    }
  }

  void add_array(const Literal& type, std::span<const Literal> extents, const std::string& path) {
    if (extents.empty()) return add_members(type, path);
    const std::uint64_t count = number(extents[0].text);
    if (count == 0 || extents.size() > deepest_nesting) refuse("a field is an empty or too deep array");
    for (std::uint64_t i = 0; i < count; ++i)
      add_array(type, extents.subspan(1), fmt::format("{}[{}]", path, i));
  }

  void add_scalar(const std::string& type, const std::string& path) {
    std::string_view rest = type;
    const bool big_endian = rest.starts_with('>');
    rest.remove_prefix(std::min(rest.find_first_not_of("<>|="), rest.size()));
    if (rest.empty() || rest[0] == 'O') refuse("it holds Python objects; convert it with astype(float)");
    const char letter = rest[0];
    const std::uint64_t count = number(rest.substr(1, rest.find('[') - 1));
    if (count > largest_element || header_.element_size + count > largest_element) {
      refuse("its elements are larger than 16 MiB");
    }
    const auto add = [&](std::string_view part, char kind, std::uint64_t size) {
      const Field field{join_path(path, part), kind_of(kind, size),
                        static_cast<std::uint32_t>(header_.element_size), static_cast<std::uint32_t>(size)};
      header_.members.push_back({field, type, big_endian, letter == 'U'});
      header_.element_size += size;
    };
    if (letter == 'c') {
      add("re", 'f', count / 2);
      add("im", 'f', count / 2);
    } else if (letter == 'V' && path.empty()) {
      header_.element_size += count;  // padding
    } else {
      add("", letter, letter == 'U' ? 4 * count : count);
    }
  }

  static Field::Kind kind_of(char letter, std::uint64_t size) {
    if (letter == 'S' || letter == 'U') return Field::text;
    if (letter == 'f' && size == sizeof(long double)) return Field::extended;
    if (!std::has_single_bit(size) || size > 8) return Field::opaque;
    if (letter == 'b' && size == 1) return Field::boolean;
    if (letter == 'i') return Field::signed_integer;
    if (letter == 'u') return Field::unsigned_integer;
    return letter == 'f' && size > 1 ? Field::floating : Field::opaque;
  }

  InputFile& file_;
  NpyHeader header_;
  std::size_t steps_ = 0;  // bounds the work that empty structs could cause
};

std::string npy_type(const Slot& slot) {
  const Field& field = slot.field;
  if (field.kind == Field::text) return fmt::format("|S{}", field.size);
  if (field.size > 8 && field.kind != Field::extended) {
    fail(Cause::usage, "NumPy has no type for the 128 bits of {}; write a .csv file", slot.heading);
  }
  char letter = 'f';
  if (field.kind == Field::boolean) letter = 'b';
  if (field.kind == Field::character || field.kind == Field::signed_integer) letter = 'i';
  if (field.kind == Field::unsigned_integer) letter = 'u';
  return fmt::format("{}{}{}", field.size == 1 ? '|' : '<', letter, field.size);
}

}  // namespace

NpyHeader read_npy_header(InputFile& file) { return HeaderReader(file).read(); }

std::string make_npy_header(std::span<const Slot> members, bool structured, std::uint64_t count) {
  constexpr std::size_t alignment = 64;
  constexpr std::size_t longest_count = 20;
  std::vector<std::string> fields;
  for (const Slot& slot : members)
    fields.push_back(fmt::format("('{}', '{}')", slot.heading, npy_type(slot)));
  const std::string type =
      structured ? fmt::format("[{}]", fmt::join(fields, ", ")) : fmt::format("'{}'", npy_type(members[0]));
  std::string text = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': ({},), }}", type, count);
  text.append(longest_count - fmt::formatted_size("{}", count), ' ');

  char version = text.size() + alignment < 65536 ? 1 : 2;
  if (std::ranges::any_of(text, [](char c) { return c < 0; })) version = 3;  // the first to allow UTF-8
  const std::size_t length_size = version == 1 ? 2 : 4;
  text.append(alignment - 1 - (magic.size() + 2 + length_size + text.size()) % alignment, ' ') += '\n';
  const auto length = static_cast<std::uint32_t>(text.size());
  return std::string(magic) + version + '\0' +
         std::string(reinterpret_cast<const char*>(&length), length_size) + text;
}

}  // namespace ferry::cli
