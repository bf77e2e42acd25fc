#include "runtime/kernels/check.hpp"

#include "runtime/code/registry.hpp"
#include "runtime/kernels/kernel_choice.hpp"

namespace ferry::runtime {

CheckResult check(const detail::Loop& loop, DeviceName device) {
  CheckResult result;
  abi::KernelRequest request = request_for(loop, device);
  request.hints.guess_targets = true;
  request.observe_stage = [&](std::string_view name, std::string_view text) {
    if (name.starts_with("pass")) return;
    (name.ends_with(".ll") ? result.llvm : result.assembly) = text;
  };
  const abi::Kernel kernel = run_compiler(request, Registry::instance());
  for (const abi::Site& site : kernel.sites) {
    if (!site.refusal.empty()) result.refusals.push_back(site.refusal);
  }
  result.lanes = kernel.lanes;
  result.note = kernel.note;
  return result;
}

}  // namespace ferry::runtime
