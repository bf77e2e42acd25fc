#include "runtime/gpu/folding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>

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
  .reg .{type} %value<{width}>;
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
  st.global.{type} [%at], %value0;
}}
)";

template <class T>
void fold(void* to, const void* from, std::uint64_t count) {
  std::plus<T> add;
  for (std::uint64_t first = 0; first < count; first += fold_width) {
    std::array<detail::Room<T>, fold_width> values;
    const std::uint64_t taken = std::min(fold_width, count - first);
    for (std::uint64_t k = 0; k < taken; ++k) values.at(k).set(static_cast<const T*>(from)[first + k]);
    static_cast<T*>(to)[first / fold_width] = detail::combine_in_place(values.data(), taken, add);
  }
}

}  // namespace

std::string fold_ptx(Number number) {
  // Negative zero is the number that changes nothing when added.
  constexpr std::array types{"u32", "u64", "f32", "f64"};
  constexpr std::array nothing{"0", "0", "0f80000000", "0d8000000000000000"};
  const auto kind = static_cast<std::size_t>(number);
  std::string loads;
  std::string sums;
  for (std::uint64_t k = 0; k < fold_width; ++k) {
    loads += fmt::format(
        "  mov.{0} %value{1}, {2};\n  setp.gt.s64 %inside, %left, {1};\n"
        "  @%inside ld.global.{0} %value{1}, [%at + {3}];\n",
        types.at(kind), k, nothing.at(kind), k * size_of(number));
  }
  for (std::uint64_t gap = 1; gap < fold_width; gap *= 2) {
    for (std::uint64_t k = 0; k < fold_width; k += 2 * gap)
      sums += fmt::format("  add.{0} %value{1}, %value{1}, %value{2};\n", types.at(kind), k, k + gap);
  }
  return fmt::format(fmt::runtime(kernel), fmt::arg("type", types.at(kind)),
                     fmt::arg("size", size_of(number)), fmt::arg("width", fold_width),
                     fmt::arg("loads", loads), fmt::arg("sums", sums));
}

void fold_on_host(Number number, void* to, const void* from, std::uint64_t count) {
  constexpr std::array folds{fold<std::uint32_t>, fold<std::uint64_t>, fold<float>, fold<double>};
  folds.at(static_cast<std::size_t>(number))(to, from, count);
}

}  // namespace ferry::runtime
