#include "cli/table/input_file.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string_view>
#include <utility>

#include "cli/table/messages.hpp"

namespace ferry::cli {

InputFile::InputFile(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      file_(path == "-" ? stdin : std::fopen(path.c_str(), "rbe"),
            [](std::FILE* file) { return !file || file == stdin ? 0 : std::fclose(file); }) {
  struct stat status{};
  if (!file_ || fstat(fileno(file_.get()), &status) != 0) fail_on_file("read", name_);
  if (S_ISREG(status.st_mode)) size_ = status.st_size;
}

InputFile::InputFile(std::string name, std::uint64_t size, Reader reader)
    : name_(std::move(name)), reader_(std::move(reader)), size_(size) {}

std::size_t InputFile::append_to(std::string& out, std::size_t count) {
  // Clearing room for a whole chunk would take longer than reading a small file.
  constexpr std::size_t small = 16 << 10;
  if (position_ < small && count > small) {
    const std::size_t first = append_to(out, small);
    return first < small ? first : first + append_to(out, count - small);
  }
  const std::size_t start = out.size();
  out.resize(start + count);
  const std::size_t got =
      file_ ? std::fread(&out[start], 1, count, file_.get()) : reader_(&out[start], count);
  if (file_ && std::ferror(file_.get())) fail_on_file("read", name_);
  out.resize(start + got);
  position_ += got;
  return got;
}

std::shared_ptr<const char> InputFile::map(std::uint64_t count) {
  std::shared_ptr<std::FILE> file = file_;
  std::uint64_t start = 0;
  if (file_ && size_) {
    start = ftello(file_.get());
    if (start > *size_ || *size_ - start < count) return nullptr;
  } else {
    constexpr std::uint64_t chunk_bytes = std::uint64_t{1} << 20;
    std::FILE* copy = std::tmpfile();
    if (!copy) fail_on_file("make a temporary copy of", name_);
    file.reset(copy, std::fclose);
    std::string bytes;
    for (std::uint64_t left = count; left > 0; left -= bytes.size()) {
      bytes.clear();
      if (append_to(bytes, std::min(left, chunk_bytes)) == 0) return nullptr;
      if (std::fwrite(bytes.data(), 1, bytes.size(), copy) != bytes.size() || std::fflush(copy) != 0) {
        fail_on_file("make a temporary copy of", name_);
      }
    }
  }
  const std::size_t length = start + count;
  void* base = mmap(nullptr, length, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
  if (base == MAP_FAILED) fail_on_file("map", name_);
  return {static_cast<const char*>(base) + start, [base, length](const char*) { munmap(base, length); }};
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
