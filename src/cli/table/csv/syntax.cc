#include "cli/table/csv/syntax.hpp"

#include <algorithm>

#include "cli/table/text.hpp"

namespace ferry::cli {
namespace {

constexpr std::size_t npos = std::string_view::npos;

bool is_space(char c) { return c == ' ' || c == '\t'; }
bool separates(char c, char separator) { return c == separator || (separator == ' ' && c == '\t'); }

std::size_t skip_padding(std::string_view text, std::size_t at, char separator) {
  while (at < text.size() && is_space(text[at]) && !separates(text[at], separator)) ++at;
  return at;
}

bool starts_cell(std::string_view text, std::size_t at, char separator) {
  while (at > 0 && is_space(text[at - 1]) && !separates(text[at - 1], separator)) --at;
  return at == 0 || separates(text[at - 1], separator);
}

std::size_t closing_quote(std::string_view text, std::size_t opening) {
  std::size_t at = text.find('"', opening + 1);
  while (at != npos && at + 1 < text.size() && text[at + 1] == '"') at = text.find('"', at + 2);
  return at;
}

std::size_t count_line_ends(std::string_view text) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' || (text[i] == '\n' && (i == 0 || text[i - 1] != '\r'))) ++count;
  }
  return count;
}

}  // namespace

std::optional<Record> next_record(std::string_view text, bool complete, char separator, Cursor& cursor) {
  text.remove_prefix(cursor.offset);
  std::size_t end = 0;
  std::size_t lines = 1;
  for (; end < text.size(); ++end) {
    const char c = text[end];
    if (static_cast<unsigned char>(c) > '"') continue;
    if (c == '\n' || c == '\r') break;
    if (c != '"' || !starts_cell(text, end, separator)) continue;
    const std::size_t closing = std::min(closing_quote(text, end), text.size() - 1);
    lines += count_line_ends(text.substr(end, closing - end));
    end = closing;
  }
  // Until the byte after a line end has arrived, a CR may be half of a CR LF.
  if (text.empty() || (!complete && end + 1 >= text.size())) return std::nullopt;
  const Record record{text.substr(0, end), cursor.line};
  cursor.offset += std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size());
  cursor.line += lines;
  return record;
}

bool Cells::split(std::string_view record, char separator) {
  cells_.clear();
  if (!unescaped_.empty()) unescaped_.clear();
  if (separator == ' ') record = trimmed(record);
  for (std::size_t at = 0; at <= record.size(); ++at) {
    const std::size_t start = skip_padding(record, at, separator == ' ' ? '\0' : separator);
    if (start < record.size() && record[start] == '"') {
      const std::size_t closing = closing_quote(record, start);
      if (closing == npos) return false;
      at = skip_padding(record, closing + 1, separator);
      if (at < record.size() && !separates(record[at], separator)) return false;
      cells_.push_back(unescape(record.substr(start + 1, closing - start - 1)));
    } else {
      for (at = start; at < record.size() && !separates(record[at], separator);) ++at;
      cells_.push_back(trimmed(record.substr(start, at - start)));
    }
  }
  return true;
}

std::size_t Cells::filled() const {
  std::size_t count = cells_.size();
  while (count > 0 && trimmed(cells_[count - 1]).empty()) --count;
  return count;
}

std::string_view Cells::unescape(std::string_view quoted) {
  if (quoted.find('"') == npos) return quoted;
  std::string& text = unescaped_.emplace_back();
  for (std::size_t i = 0; i < quoted.size(); i += quoted[i] == '"' ? 2 : 1) text += quoted[i];
  return text;
}

}  // namespace ferry::cli
