// The folder of compiled code. Any number of processes may share it, and anything in it may be deleted.
//
// An entry is a file named for its key:   | 16 bytes: hash of the key and the payload | payload |
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "format/hash.hpp"

namespace ferry::runtime {

abi::Hash hash_bytes(std::string_view bytes);
std::string to_hex(abi::Hash hash);

/// Changes whenever ferry, LLVM or the processor does.
const std::string& build_identity();

/// Nothing if the entry is missing, damaged or another key's.
std::optional<std::string> read_cache(abi::Hash key);
/// The entry appears whole or not at all. A cache that cannot be written only costs time.
void write_cache(abi::Hash key, std::string_view payload);

std::optional<std::string> read_file(const std::filesystem::path& path);
bool write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace ferry::runtime
