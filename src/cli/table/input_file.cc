#include "cli/table/input_file.hpp"

#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <string_view>
#include <utility>

#include "cli/table/messages.hpp"

namespace ferry::cli {

InputFile::InputFile(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      file_(path == "-" ? stdin : std::fopen(path.c_str(), "rbe"),
            [](std::FILE* file) { return file == stdin ? 0 : std::fclose(file); }) {
  struct stat status{};
  if (!file_ || fstat(fileno(file_.get()), &status) != 0) fail_on_file("read", name_);
  if (S_ISREG(status.st_mode)) size_ = status.st_size;
}

std::size_t InputFile::append_to(std::string& out, std::size_t count) {
  // Clearing room for a whole chunk would take longer than reading a small file.
  constexpr std::size_t small = 16 << 10;
  if (position_ < small && count > small) {
    const std::size_t first = append_to(out, small);
    return first < small ? first : first + append_to(out, count - small);
  }
  const std::size_t start = out.size();
  out.resize(start + count);
  const std::size_t got = std::fread(out.data() + start, 1, count, file_.get());
  if (std::ferror(file_.get())) fail_on_file("read", name_);
  out.resize(start + got);
  position_ += got;
  return got;
}

void InputFile::seek(std::uint64_t position) {
  if (position == position_) return;
  if (fseeko(file_.get(), static_cast<off_t>(position), SEEK_SET) != 0) fail_on_file("seek in", name_);
  position_ = position;
}

TextFile::TextFile(const std::string& path) : file_(path) {
  constexpr std::array<std::pair<std::string_view, const char*>, 5> marks = {{
      {"\xef\xbb\xbf", nullptr},
      {{"\xff\xfe\0\0", 4}, "UTF-32LE"},
      {{"\0\0\xfe\xff", 4}, "UTF-32BE"},
      {"\xff\xfe", "UTF-16LE"},
      {"\xfe\xff", "UTF-16BE"},
  }};
  file_.append_to(pending_, 4);
  for (const auto& [mark, encoding] : marks) {
    if (!pending_.starts_with(mark)) continue;
    pending_.erase(0, mark.size());
    if (!encoding) break;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (reinterpret_cast<std::intptr_t>(converter) == -1) fail_on_file("convert the text of", name());
    converter_.reset(converter);
    break;
  }
}

std::optional<double> TextFile::expected_size() const {
  if (!file_.size() || file_.position() == 0) return std::nullopt;
  return static_cast<double>(*file_.size()) * static_cast<double>(produced_) /
         static_cast<double>(file_.position());
}

bool TextFile::append_to(std::string& out, std::size_t count) {
  const std::size_t start = out.size();
  if (!converter_) out += std::exchange(pending_, {});
  const bool more = file_.append_to(converter_ ? pending_ : out, count) == count;
  if (converter_) convert(out, !more);
  produced_ += out.size() - start;
  return more;
}

void TextFile::convert(std::string& out, bool at_end) {
  char* from = pending_.data();
  std::size_t unread = pending_.size();
  std::size_t room = 2 * unread;
  out.resize(out.size() + room);
  char* to = out.data() + out.size() - room;
  const bool stopped = iconv(converter_.get(), &from, &unread, &to, &room) == static_cast<std::size_t>(-1);
  // EINVAL is a character cut in two, which the next read completes.
  if (stopped && (errno != EINVAL || at_end)) {
    fail(Cause::code, "{}: byte {} is not valid in the encoding that the file's byte-order mark names",
         name(), file_.position() - unread);
  }
  out.resize(out.size() - room);
  pending_.erase(0, pending_.size() - unread);
}

}  // namespace ferry::cli
