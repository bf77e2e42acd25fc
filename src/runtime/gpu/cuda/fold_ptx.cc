#include "runtime/gpu/cuda/fold_ptx.hpp"

#include <fmt/format.h>

namespace ferry::runtime {
namespace {

constexpr const char* kernel = R"(
.version 7.0
.target sm_75
.address_size 64
.entry fold(.param .u64 to, .param .u64 from, .param .u64 count) {{
  .reg .pred %inside;
  .reg .u32 %block, %size, %thread;
  .reg .u64 %number, %left, %at;
  .reg .{type} %value<{width}>, %lost<{width}>, %next, %taken, %kept;
  mov.u32 %block, %ctaid.x;
  mov.u32 %size, %ntid.x;
  mov.u32 %thread, %tid.x;
  cvt.u64.u32 %number, %thread;
  mad.wide.u32 %number, %block, %size, %number;
  ld.param.u64 %left, [count];
  mad.lo.s64 %left, %number, -{width}, %left;
  setp.gt.s64 %inside, %left, 0;
  @!%inside ret;
  ld.param.u64 %at, [from];
  mad.lo.u64 %at, %number, {width} * {size}, %at;
{loads}{sums}
  ld.param.u64 %at, [to];
  mad.lo.u64 %at, %number, {size}, %at;
  st.global.{stored};
}}
)";

/// How a kind of number is written in PTX. In these, {0} is the type and {1} a register's number.
struct Spelling {
  const char* type;
  const char* nothing;  // changes nothing when added, as negative zero does
  const char* load = "ld.global.{0} %value{1}, [%at + {2}];";
  const char* add = "  add.{0} %value{1}, %value{1}, %value{2};\n";
  const char* stored = "{0} [%at], %value0";
};

/// The steps of CompensatedSum's operator+, in the same order.
constexpr const char* compensated_add = R"(
  add.rn.f64 %lost{1}, %lost{1}, %lost{2};
  add.rn.f64 %next, %value{1}, %value{2};
  sub.rn.f64 %taken, %next, %value{1};
  sub.rn.f64 %kept, %next, %taken;
  sub.rn.f64 %kept, %value{1}, %kept;
  sub.rn.f64 %taken, %value{2}, %taken;
  add.rn.f64 %kept, %kept, %taken;
  add.rn.f64 %lost{1}, %lost{1}, %kept;
  mov.f64 %value{1}, %next;
)";

Spelling spelling_of(Number number) {
  switch (number) {
    case Number::int32: return {"u32", "0"};
    case Number::int64: return {"u64", "0"};
    case Number::float32: return {"f32", "0f80000000"};
    case Number::float64: return {"f64", "0d8000000000000000"};
    default:
      return {"f64", "0d8000000000000000", "ld.global.v2.f64 {{%value{1}, %lost{1}}}, [%at + {2}];",
              compensated_add, "v2.f64 [%at], {{%value0, %lost0}}"};
  }
}

}  // namespace

std::string fold_ptx(Number number) {
  const auto [type, nothing, load, add, stored] = spelling_of(number);
  std::string loads;
  std::string sums;
  for (std::uint64_t k = 0; k < fold_width; ++k) {
    loads += fmt::format(
        "  mov.{0} %value{1}, {2};\n  mov.{0} %lost{1}, {2};\n"
        "  setp.gt.s64 %inside, %left, {1};\n  @%inside {3}\n",
        type, k, nothing, fmt::format(fmt::runtime(load), type, k, k * size_of(number)));
  }
  for (std::uint64_t gap = 1; gap < fold_width; gap *= 2) {
    for (std::uint64_t k = 0; k < fold_width; k += 2 * gap)
      sums += fmt::format(fmt::runtime(add), type, k, k + gap);
  }
  return fmt::format(fmt::runtime(kernel), fmt::arg("type", type), fmt::arg("size", size_of(number)),
                     fmt::arg("width", fold_width), fmt::arg("loads", loads), fmt::arg("sums", sums),
                     fmt::arg("stored", fmt::format(fmt::runtime(stored), type)));
}

}  // namespace ferry::runtime
