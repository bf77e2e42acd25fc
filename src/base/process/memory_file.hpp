// A file that is in no folder, so that an interruption leaves nothing behind.
#pragma once

#include <string>
#include <string_view>

namespace ferry::runtime {

/// None outlives a call into ferry, since the program may close any descriptor between two.
class MemoryFile {
 public:
  /// Its descriptor is at least this, so it takes the place of no closed standard stream.
  static constexpr int lowest_descriptor = 10;

  explicit MemoryFile(std::string_view bytes = {});
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  int descriptor() const { return descriptor_; }
  std::string contents() const;

 private:
  int descriptor_;
};

/// False, with errno set, if not all was written. It does not raise SIGXFSZ.
bool write_whole(int new_file, std::string_view bytes);

}  // namespace ferry::runtime
