// How far a device's result lies from that of native code.
#pragma once

#include <cstddef>
#include <tuple>

#include "cli/job/request.hpp"
#include "interface/signature.hpp"

namespace ferry::cli {

struct Difference {
  bool beyond_tolerance = false;
  long double in_tolerances = 0;  // ranks differences in results of any size
  long double absolute = 0;
  long double relative = 0;

  bool exceeds(const Difference& other) const {
    return std::tie(beyond_tolerance, in_tolerances, absolute) >
           std::tie(other.beyond_tolerance, other.in_tolerances, other.absolute);
  }
};

/// The tolerances are the request's, or else those usual for the field's type.
Difference compare(const abi::Field& field, const std::byte* native, const std::byte* got,
                   const Request& request);

}  // namespace ferry::cli
