#include "runtime/kernels/check.hpp"

#include "cli/job/job.hpp"
#include "cli/job/request.hpp"
#include "cli/table/messages.hpp"
#include "cli/table/output_file.hpp"

namespace ferry::cli {

using detail::Column;

int run_check(const Request& request) {
  Device device = request.options.device;
  if (device.kind == Device::from_environment || device.kind == Device::automatic) device = Device::gpu;
  const bool cpu = device.kind == Device::cpu;
  if (cpu && request.emit == "ptx") fail(Cause::usage, "PTX is code for a GPU; for the CPU, use --emit asm");

  const Program program = load_program(request);
  const abi::Signature& signature = program.function.signature;
  const std::vector<Column> columns = columns_of(signature);
  runtime::CheckResult result =
      runtime::check({1, program.function.body, nullptr, columns.data(), columns.size()}, device);

  result.refusals.insert(result.refusals.end(), program.function.refusals.begin(),
                         program.function.refusals.end());

  if (!request.emit.empty()) OutputFile("-").write(request.emit == "llvm" ? result.llvm : result.assembly);
  if (!result.note.empty()) say(result.note);
  for (const std::string& refusal : result.refusals) say(refusal);
  const char* target = cpu ? "the CPU" : "a GPU";
  if (!result.refusals.empty()) {
    fail(Cause::code, "{} can reach {} that {} cannot do", signature.name,
         counted(result.refusals.size(), "thing"), target);
  }
  say(fmt::format("{} compiles for {}{}", signature.name, target,
                  cpu ? fmt::format(", {} at a time on each core", counted(result.lanes, "item")) : ""));
  return 0;
}

}  // namespace ferry::cli
