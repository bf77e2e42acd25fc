// The C header that declares an object's NAME_map functions.
#pragma once

#include <string>
#include <vector>

#include "interface/object.hpp"
#include "interface/signature.hpp"

namespace ferry::cli {

/// Starts every header, and marks it as one that a later build may replace.
inline constexpr std::string_view header_mark = "/* Written by `ferry build`.";

/// `signatures` are the module's, to which the maps refer.
std::string write_header(const std::vector<abi::ObjectRequest::Map>& maps,
                         const std::vector<abi::Signature>& signatures);

}  // namespace ferry::cli
