#pragma once

#include "ferry/options.hpp"

namespace ferry {

/// What users call a Device only names one. Inside the runtime, a Device is what runs loops.
using DeviceName = Device;

}  // namespace ferry
