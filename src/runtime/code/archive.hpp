// Turns values into bytes, for the cache's entries and keys.
#pragma once

#include <cereal/archives/binary.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/vector.hpp>

#include <optional>
#include <sstream>
#include <string>

#include "runtime/code/cache.hpp"

namespace ferry::runtime {

std::string to_bytes(const auto&... values) {
  std::ostringstream stream;
  cereal::BinaryOutputArchive archive(stream);
  archive(values...);
  return std::move(stream).str();
}

/// A key includes ferry's build, so an entry that passes its checksum has the layout that this code expects.
abi::Hash cache_key(const auto&... parts) { return hash_bytes(build_identity() + to_bytes(parts...)); }

template <class Entry>
std::optional<Entry> load_entry(abi::Hash key) {
  std::optional<std::string> bytes = read_cache(key);
  if (!bytes) return std::nullopt;
  std::istringstream stream(std::move(*bytes));
  cereal::BinaryInputArchive archive(stream);
  Entry entry;
  archive(entry);
  return entry;
}

void store_entry(abi::Hash key, const auto& entry) { write_cache(key, to_bytes(entry)); }

}  // namespace ferry::runtime
