#include "runtime/code/cache.hpp"

#define XXH_INLINE_ALL
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <fstream>
#include <random>
#include <sstream>
#include <vector>

#include "base/process/memory_file.hpp"
#include "base/processor.hpp"
#include "base/settings.hpp"
#include "runtime/code/toolchain.hpp"

namespace ferry::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t size_limit = std::uintmax_t{1} << 30;
constexpr const char* entry_ending = ".ferry";

std::string checksum(abi::Hash key, std::string_view payload) {
  const XXH128_hash_t sum =
      XXH3_128bits_withSeed(payload.data(), payload.size(), XXH3_64bits(&key, sizeof key));
  return {reinterpret_cast<const char*>(&sum), sizeof sum};
}

/// Deletes the oldest entries until half of the limit is left.
void trim(const fs::path& folder) {
  std::vector<std::tuple<fs::file_time_type, std::uintmax_t, fs::path>> entries;
  std::uintmax_t total = 0;
  std::error_code problem;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, problem)) {
    const std::uintmax_t size = entry.file_size(problem);
    if (problem || entry.path().extension() != entry_ending) continue;
    entries.emplace_back(entry.last_write_time(problem), size, entry.path());
    total += size;
  }
  if (total <= size_limit) return;
  std::ranges::sort(entries);
  for (const auto& [time, size, path] : entries) {
    if (total <= size_limit / 2) break;
    fs::remove(path, problem);
    total -= size;
  }
}

}  // namespace

abi::Hash hash_bytes(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

std::string to_hex(abi::Hash hash) { return fmt::format("{:016x}{:016x}", hash.high, hash.low); }

const std::string& build_identity() {
  static const std::string& identity = *new std::string(toolchain_identity() + processor_identity());
  return identity;
}

std::optional<std::string> read_file(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) return std::nullopt;
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

bool write_file(const fs::path& path, std::string_view bytes) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (file < 0) return false;
  const bool is_written = write_whole(file, bytes);
  return close(file) == 0 && is_written;
}

std::optional<std::string> read_cache(abi::Hash key) {
  const std::optional<fs::path> folder = cache_folder();
  std::optional<std::string> entry =
      folder ? read_file(*folder / (to_hex(key) + entry_ending)) : std::nullopt;
  if (!entry || entry->size() < sizeof(abi::Hash) ||
      !entry->starts_with(checksum(key, std::string_view(*entry).substr(sizeof(abi::Hash))))) {
    return std::nullopt;
  }
  return entry->erase(0, sizeof(abi::Hash));
}

void write_cache(abi::Hash key, std::string_view payload) {
  const std::optional<fs::path> folder = cache_folder();
  if (!folder) return;
  std::error_code problem;
  // Entries are code that will be run, so other users must not be able to add any.
  if (fs::create_directories(*folder, problem)) fs::permissions(*folder, fs::perms::owner_all, problem);

  const fs::path draft =
      *folder / fmt::format("draft-{}-{:x}{}", getpid(), std::random_device()(), entry_ending);
  if (write_file(draft, checksum(key, payload).append(payload))) {
    fs::rename(draft, *folder / (to_hex(key) + entry_ending), problem);
  }
  fs::remove(draft, problem);
  if (key.low % 32 == 0) trim(*folder);
}

}  // namespace ferry::runtime
