#include "cli/table/npy/format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <string_view>

#include "cli/table/messages.hpp"
#include "cli/table/names.hpp"
#include "cli/table/text.hpp"

namespace ferry::cli {
namespace {

using abi::Field;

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
    if (shape.items.size() > deepest_nesting) refuse("it has more than 64 dimensions");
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
    file_.append_to(start, npy_magic.size());
    if (start.starts_with("PK")) refuse("it is an .npz archive; end its name in .npz");
    if (start != npy_magic) refuse("it does not start as a .npy file does");
    const int version = static_cast<unsigned char>(read_bytes(2)[0]);
    if (version < 1 || version > 3) refuse(fmt::format("it has version {}, and ferry reads 1 to 3", version));
    const std::string length_bytes = read_bytes(version == 1 ? 2 : 4);
    std::uint32_t length = 0;
    std::memcpy(&length, length_bytes.data(), length_bytes.size());
    if (length > longest_header) refuse("its header is longer than 1 MiB");
    if (version == 3) return read_bytes(length);
    std::string text;
    for (const unsigned char latin1 : read_bytes(length)) append_utf8(text, latin1);
    return text;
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
    if (text[0] == '\'' || text[0] == '"') return {'\'', parse_string(text)};
    const std::size_t end = text.find_first_of(" ,:)]}");
    if (end == 0 || end == text.npos) refuse("its header is not a Python dictionary");
    Literal atom{'\0', std::string(text.substr(0, end))};
    text.remove_prefix(end);
    return atom;
  }

  /// An escape for an invisible character is kept as it is written.
  std::string parse_string(std::string_view& text) const {
    std::string value;
    for (std::size_t at = 1; at < text.size(); ++at) {
      if (text[at] == text[0]) {
        text.remove_prefix(at + 1);
        return value;
      }
      if (text[at] == '\\' && text.find_first_of("\\'", at + 1) == at + 1) ++at;
      value += text[at];
    }
    refuse("its header is not a Python dictionary");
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

}  // namespace

NpyHeader read_npy_header(InputFile& file) { return HeaderReader(file).read(); }

}  // namespace ferry::cli
