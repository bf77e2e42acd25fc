#include "runtime/gpu/cuda/scanner.hpp"

#include <fmt/format.h>

namespace ferry::runtime::cuda {
namespace {

constexpr unsigned block_threads = 256;

// A narrow load extends to its register by its own type. One thread of each warp reports.
constexpr const char* kernel_text = R"(
.version 6.0
.target sm_60
.address_size 64
.entry scan(.param .u64 result, .param .u64 first, .param .u64 count, .param .u64 period) {{
  .reg .pred %more;
  .reg .b32 %block, %thread, %gap, %low, %high;
  .reg .b64 %at, %number, %threads, %count, %period, %value, %least, %greatest;
  mov.u32 %block, %nctaid.x;
  mul.wide.u32 %threads, %block, {block_threads};
  mov.u32 %block, %ctaid.x;
  mov.u32 %thread, %tid.x;
  cvt.u64.u32 %number, %thread;
  mad.wide.u32 %number, %block, {block_threads}, %number;
  ld.param.u64 %count, [count];
  ld.param.u64 %period, [period];
  mov.b64 %least, 0x7fffffffffffffff;
  mov.b64 %greatest, 0x8000000000000000;
next:
  setp.lt.u64 %more, %number, %count;
  @!%more bra done;
  ld.param.u64 %at, [first];
  mad.lo.u64 %at, %number, %period, %at;
  ld.global.{type} %value, [%at];
  min.s64 %least, %least, %value;
  max.s64 %greatest, %greatest, %value;
  add.u64 %number, %number, %threads;
  bra next;
done:
  mov.u32 %gap, 16;
share:
  mov.b64 {{%low, %high}}, %least;
  shfl.sync.bfly.b32 %low, %low, %gap, 31, -1;
  shfl.sync.bfly.b32 %high, %high, %gap, 31, -1;
  mov.b64 %value, {{%low, %high}};
  min.s64 %least, %least, %value;
  mov.b64 {{%low, %high}}, %greatest;
  shfl.sync.bfly.b32 %low, %low, %gap, 31, -1;
  shfl.sync.bfly.b32 %high, %high, %gap, 31, -1;
  mov.b64 %value, {{%low, %high}};
  max.s64 %greatest, %greatest, %value;
  shr.u32 %gap, %gap, 1;
  setp.ne.u32 %more, %gap, 0;
  @%more bra share;
  and.b32 %thread, %thread, 31;
  setp.ne.u32 %more, %thread, 0;
  @%more ret;
  ld.param.u64 %at, [result];
  red.global.min.s64 [%at], %least;
  red.global.max.s64 [%at + 8], %greatest;
}}
)";

}  // namespace

Handle Scanner::kernel_for(const Integers& integers) {
  Handle& kernel = kernels_[{integers.size, integers.is_signed}];
  if (kernel != nullptr) return kernel;
  const std::string text =
      fmt::format(fmt::runtime(kernel_text), fmt::arg("block_threads", block_threads),
                  fmt::arg("type", fmt::format("{}{}", integers.is_signed ? 's' : 'u', 8 * integers.size)));
  Handle module = nullptr;
  check(driver().load_module(&module, text.c_str(), 0, nullptr, nullptr), "load a kernel");
  check(driver().get_function(&kernel, module, "scan"), "find a kernel");
  return kernel;
}

Extremes Scanner::scan(const Integers& integers, Queue& queue, unsigned most_blocks) {
  const std::scoped_lock lock(mutex_);
  Extremes extremes;
  if (result_ == 0) check(driver().allocate(&result_, sizeof extremes), "allocate memory");
  queue.upload(result_, &extremes, sizeof extremes);
  Address first = integers.bytes.begin;
  std::uint64_t count = integers.count();
  std::uint64_t period = integers.period;
  std::array<void*, 4> parameters{&result_, &first, &count, &period};
  const unsigned blocks = std::min<std::uint64_t>(most_blocks, (count - 1) / block_threads + 1);
  check(driver().launch(kernel_for(integers), blocks, 1, 1, block_threads, 1, 1, 0, queue.add(),
                        parameters.data(), nullptr),
        "start a kernel");
  queue.download(&extremes, result_, sizeof extremes);
  return extremes;
}

}  // namespace ferry::runtime::cuda
