// ferry runs ordinary functions on a GPU, or on every core and SIMD lane of the CPU. Needs C++17 or later.
#pragma once

#include "ferry/array.hpp"
#include "ferry/bind.hpp"
#include "ferry/copy_if.hpp"
#include "ferry/error.hpp"
#include "ferry/for_each.hpp"
#include "ferry/integrate.hpp"
#include "ferry/map.hpp"
#include "ferry/module.hpp"
#include "ferry/options.hpp"
#include "ferry/random.hpp"
#include "ferry/reduce.hpp"
#include "ferry/report.hpp"
#include "ferry/resident.hpp"
#include "ferry/scan.hpp"
#include "ferry/sort.hpp"
