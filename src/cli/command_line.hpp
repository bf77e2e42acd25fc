#pragma once

#include <span>

#include "cli/job/request.hpp"

namespace ferry::cli {

struct Invocation {
  int (*command)(const Request&) = nullptr;  // null once --help or --version has been answered
  Request request;
};

/// `arguments` leaves out the program's name. A mistake is an Error with Cause::usage.
Invocation parse_command_line(std::span<char* const> arguments);

}  // namespace ferry::cli
