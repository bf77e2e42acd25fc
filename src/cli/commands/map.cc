#include <unistd.h>

#include "cli/commands/plot.hpp"
#include "cli/job/job.hpp"
#include "cli/job/request.hpp"
#include "cli/table/messages.hpp"
#include "cli/table/results/writer.hpp"

namespace ferry::cli {

int run_map(const Request& request) {
  Job job(request);
  const std::unique_ptr<Writer> writer = open_writer(request.output, job.inputs().varying(), job.results());
  Plot plot(request, job.inputs(), job.results());
  const bool shares_terminal = (request.output.empty() || request.output == "-") && isatty(STDOUT_FILENO);
  const std::uint64_t rows = job.for_each_batch([&](const Batch& batch) {
    const Rows results = job.launch(batch, request.options.device);
    plot.add(batch.arguments, results, batch.count);
    const auto hidden = shares_terminal ? job.progress().hide() : std::unique_lock<std::mutex>();
    writer->write(batch.arguments, results, batch.count);
  });
  const auto hidden = job.progress().hide();
  writer->finish();
  plot.finish();
  if (rows == 0) say("the input has no rows");
  return 0;
}

}  // namespace ferry::cli
