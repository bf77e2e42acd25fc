#include <fmt/core.h>

#include <exception>
#include <new>
#include <span>
#include <string_view>
#include <system_error>

#include "cli/command_line.hpp"
#include "cli/commands/compiler_driver.hpp"
#include "cli/job/overwriting.hpp"
#include "cli/job/signals.hpp"
#include "cli/standard_streams.hpp"
#include "cli/table/messages.hpp"

int main(int argc, char** argv) {
  using ferry::Cause;
  namespace cli = ferry::cli;
  const std::span<char* const> arguments(argv + 1, argv + argc);
  try {
    const std::string_view command = arguments.empty() ? "" : arguments[0];
    if (command == "cc" || command == "c++") {
      cli::refuse_overwriting(arguments.subspan(1));
      cli::run_compiler(command == "c++", arguments.subspan(1));
    }
    cli::hold_closed_streams();
    cli::handle_signals();
    const cli::Invocation invocation = cli::parse_command_line(arguments);
    cli::refuse_overwriting(invocation.request);
    const int status = invocation.command ? invocation.command(invocation.request) : 0;
    cli::finish_standard_output();
    return status;
  } catch (const ferry::Error& error) {
    cli::say(error.what());
    return static_cast<int>(error.cause());
  } catch (const std::bad_alloc&) {
    cli::say("out of memory");
    return static_cast<int>(Cause::environment);
  } catch (const std::system_error& error) {
    cli::say(error.what());
    return static_cast<int>(Cause::environment);
  } catch (const std::exception& error) {
    cli::say(fmt::format("internal error: {}", error.what()));
    return static_cast<int>(Cause::internal);
  }
}
