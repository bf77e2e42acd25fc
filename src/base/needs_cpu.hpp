#pragma once

#include "ferry/error.hpp"

namespace ferry::runtime {

/// A failure that the CPU would not meet, and after which the unfinished items can run again. `auto` runs
/// them there.
class NeedsCpu : public Error {
 public:
  using Error::Error;
};

}  // namespace ferry::runtime
