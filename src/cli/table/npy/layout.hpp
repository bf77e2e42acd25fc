// The header of the .npy file that results are written to.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "cli/table/rows.hpp"

namespace ferry::cli {

/// The header of `count` packed elements with these members; a single member gives a plain array unless
/// `structured`. Its length does not depend on `count`, so it can be written again once that is known.
std::string make_npy_header(std::span<const Slot> members, bool structured, std::uint64_t count);

}  // namespace ferry::cli
