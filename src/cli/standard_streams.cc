#include "cli/standard_streams.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "cli/table/messages.hpp"

namespace ferry::cli {

void hold_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // A folder, so that opening /dev/stdout anew fails too. It gets the lowest free number.
    if (fcntl(stream, F_GETFD) < 0 && open("/", O_PATH) != stream) fail_on_file("open", "/");
  }
}

void finish_standard_output() {
  if (std::fflush(stdout) != 0) fail_on_file("write", "standard output");
  if (std::ferror(stdout)) fail(Cause::environment, "cannot write standard output: some of it was lost");
  // NFS reports errors at any close. The stream itself stays open for the user's exit handlers.
  const int copy = dup(STDOUT_FILENO);
  if (copy >= 0 && close(copy) != 0) fail_on_file("write", "standard output");
}

}  // namespace ferry::cli
