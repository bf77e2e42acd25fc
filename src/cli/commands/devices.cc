#include <fmt/core.h>

#include "cli/job/request.hpp"
#include "cli/table/output_file.hpp"
#include "ferry/report.hpp"

namespace ferry::cli {

int run_devices(const Request& /*request*/) {
  OutputFile out("-");
  for (const DeviceInfo& info : devices()) {
    out.write(fmt::format("{:<10}{}{}\n", info.device.name(),
                          info.available ? "" : "not available: ", info.description));
  }
  return 0;
}

}  // namespace ferry::cli
