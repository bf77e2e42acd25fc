#pragma once

#include <iconv.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace ferry::cli {

/// A file's bytes, or those of standard input if the path is "-".
class InputFile {
 public:
  /// Gives `count` bytes, or fewer at the end, and returns how many.
  using Reader = std::function<std::size_t(char* out, std::size_t count)>;

  explicit InputFile(const std::string& path);
  /// Bytes that are not a file of their own.
  InputFile(std::string name, std::uint64_t size, Reader reader);

  const std::string& name() const { return name_; }
  /// Empty for a pipe or a terminal.
  std::optional<std::uint64_t> size() const { return size_; }
  std::uint64_t position() const { return position_; }

  /// Appends `count` bytes, or fewer at the end of the file. Returns how many.
  std::size_t append_to(std::string& out, std::size_t count);
  /// Maps the next `count` bytes, to be read in any order. Those of a pipe or an archive are first copied to
  /// a temporary file. Null if there are fewer.
  std::shared_ptr<const char> map(std::uint64_t count);

 private:
  std::string name_;
  std::shared_ptr<std::FILE> file_;
  Reader reader_;  // if there is no file
  std::optional<std::uint64_t> size_;
  std::uint64_t position_ = 0;
};

/// A file's text in UTF-8. A byte-order mark gives the encoding; without one, bytes pass unchanged.
class TextFile {
 public:
  explicit TextFile(const std::string& path);

  const std::string& name() const { return file_.name(); }
  /// The length of all the text, estimated from what has been read. Empty for a pipe.
  std::optional<double> expected_size() const;

  /// Appends the text of about `count` bytes. Returns false once the file has ended.
  bool append_to(std::string& out, std::size_t count);

 private:
  void convert(std::string& out, bool at_end);

  InputFile file_;
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, iconv_close};
  std::string pending_;  // read, but not yet converted
  std::uint64_t produced_ = 0;
};

}  // namespace ferry::cli
