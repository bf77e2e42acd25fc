#include "cli/table/npy/archive.hpp"

#include <minizip/unzip.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "cli/table/messages.hpp"
#include "cli/table/text.hpp"

namespace ferry::cli {
namespace {

constexpr std::size_t most_arrays = 10000;

[[noreturn]] void refuse_damaged(const std::string& name) {
  fail(Cause::code, "{} is damaged, or is not as numpy.savez writes it", name);
}

std::shared_ptr<void> open_zip(const std::string& path) {
  if (access(path.c_str(), R_OK) != 0) fail_on_file("read", path);
  unzFile zip = unzOpen64(path.c_str());
  if (!zip) refuse_damaged(path);
  return {zip, unzClose};
}

}  // namespace

NpzArchive::NpzArchive(std::string path) : path_(std::move(path)) {
  const std::shared_ptr<void> zip = open_zip(path_);
  std::string buffer(UINT16_MAX, '\0');  // the longest name, and the most that some builds of minizip take
  for (int status = unzGoToFirstFile(zip.get()); status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(zip.get())) {
    unz_file_info64 info{};
    if (status != UNZ_OK || unzGetCurrentFileInfo64(zip.get(), &info, buffer.data(), buffer.size(), nullptr,
                                                    0, nullptr, 0) != UNZ_OK) {
      refuse_damaged(path_);
    }
    std::string_view name(buffer.data(), info.size_filename);
    if (!drop_suffix(name, ".npy")) continue;
    if (names_.size() == most_arrays) fail(Cause::code, "{} holds more than {} arrays", path_, most_arrays);
    names_.emplace_back(name);
    entries_.push_back({static_cast<std::uint64_t>(unzGetOffset64(zip.get())), info.uncompressed_size});
  }
  if (names_.empty()) fail(Cause::code, "{} holds no .npy arrays", path_);
}

InputFile NpzArchive::open(std::size_t array) const {
  const std::string name = fmt::format("{}[{}]", path_, in_quotes(names_[array]));
  const Entry& entry = entries_[array];
  const std::shared_ptr<void> zip = open_zip(path_);
  if (unzSetOffset64(zip.get(), entry.offset) != UNZ_OK || unzOpenCurrentFile(zip.get()) != UNZ_OK) {
    refuse_damaged(name);
  }
  return {name, entry.size, [zip, name, left = entry.size](char* out, std::size_t count) mutable {
            const auto wanted = static_cast<unsigned>(std::min<std::uint64_t>(count, left));
            if (wanted == 0) return std::size_t{0};
            left -= wanted;
            if (std::cmp_not_equal(unzReadCurrentFile(zip.get(), out, wanted), wanted) ||
                (left == 0 && unzCloseCurrentFile(zip.get()) != UNZ_OK)) {
              refuse_damaged(name);
            }
            return std::size_t{wanted};
          }};
}

}  // namespace ferry::cli
