#include "runtime/gpu/cuda/scanner.hpp"

#include <fmt/format.h>

namespace ferry::runtime::cuda {
namespace {

constexpr unsigned block_threads = 512;
constexpr unsigned loads_together = 8;

// A narrow load extends to its register by its own type. A thread's loads past the end repeat the last
// element. Each block leaves its extremes in the host's memory.
constexpr const char* kernel_text = R"(
.version 6.0
.target sm_60
.address_size 64
.entry scan(.param .u64 result, .param .u64 first, .param .u64 count, .param .u64 period) {{
  .reg .pred %more;
  .reg .b32 %block, %thread, %gap, %low, %high;
  .reg .b64 %at, %number, %threads, %count, %last, %first, %period, %value, %least, %greatest;
  .reg .b64 %loaded<{loads_together}>;
  .shared .align 16 .b64 extremes[2];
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
  setp.eq.u32 %more, %thread, 0;
  @%more st.shared.v2.b64 [extremes], {{%least, %greatest}};
  bar.sync 0;
  ld.param.u64 %first, [first];
  sub.u64 %last, %count, 1;
next:
{loads}{comparisons}
  setp.lt.u64 %more, %number, %count;
  @%more bra next;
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
  and.b32 %low, %thread, 31;
  setp.eq.u32 %more, %low, 0;
  @%more red.shared.min.s64 [extremes], %least;
  @%more red.shared.max.s64 [extremes + 8], %greatest;
  bar.sync 0;
  setp.ne.u32 %more, %thread, 0;
  @%more ret;
  ld.shared.v2.b64 {{%least, %greatest}}, [extremes];
  ld.param.u64 %at, [result];
  mad.wide.u32 %at, %block, 16, %at;
  st.global.v2.b64 [%at], {{%least, %greatest}};
}}
)";

constexpr const char* load_text = R"(
  min.u64 %at, %number, %last;
  mad.lo.u64 %at, %at, %period, %first;
  ld.global.{1} %loaded{0}, [%at];
  add.u64 %number, %number, %threads;)";
constexpr const char* comparison_text = R"(
  min.s64 %least, %least, %loaded{0};
  max.s64 %greatest, %greatest, %loaded{0};)";

std::string write_kernel(const Integers& integers) {
  const std::string type = fmt::format("{}{}", integers.is_signed ? 's' : 'u', 8 * integers.size);
  std::string loads;
  std::string comparisons;
  for (unsigned k = 0; k < loads_together; ++k) {
    loads += fmt::format(load_text, k, type);
    comparisons += fmt::format(comparison_text, k);
  }
  return fmt::format(fmt::runtime(kernel_text), fmt::arg("block_threads", block_threads),
                     fmt::arg("loads_together", loads_together), fmt::arg("loads", loads),
                     fmt::arg("comparisons", comparisons));
}

}  // namespace

Handle Scanner::kernel_for(const Integers& integers) {
  Handle& kernel = kernels_[{integers.size, integers.is_signed}];
  if (kernel != nullptr) return kernel;
  Handle module = nullptr;
  check(driver().load_module(&module, write_kernel(integers).c_str(), 0, nullptr, nullptr), "load a kernel");
  check(driver().get_function(&kernel, module, "scan"), "find a kernel");
  return kernel;
}

Extremes Scanner::scan(const Integers& integers, Queue& queue, unsigned most_blocks) {
  const std::scoped_lock lock(mutex_);
  if (results_ == nullptr)
    check(driver().allocate_pinned(&results_, most_blocks * sizeof(Extremes), 0), "pin memory");
  Address first = integers.bytes.begin;
  std::uint64_t count = integers.count();
  std::uint64_t period = integers.period;
  std::array<void*, 4> parameters{static_cast<void*>(&results_), &first, &count, &period};
  const unsigned blocks =
      std::min<std::uint64_t>(most_blocks, (count - 1) / block_threads / loads_together + 1);
  check(driver().launch(kernel_for(integers), blocks, 1, 1, block_threads, 1, 1, 0, queue.add(),
                        parameters.data(), nullptr),
        "start a kernel");
  queue.wait("read an index array");
  Extremes extremes;
  for (const Extremes& part : std::span(static_cast<const Extremes*>(results_), blocks)) extremes.add(part);
  return extremes;
}

}  // namespace ferry::runtime::cuda
