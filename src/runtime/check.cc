#include "runtime/check.hpp"

#include "runtime/kernel_choice.hpp"
#include "runtime/registry.hpp"

namespace ferry::runtime {

CheckResult check(const detail::Loop& loop, Device device) {
  CheckResult result;
  abi::KernelRequest request = request_for(loop, device);
  request.hints.guess_targets = true;
  request.observe_stage = [&](std::string_view name, std::string_view text) {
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
