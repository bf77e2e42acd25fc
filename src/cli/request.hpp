// What the user asked for, and the commands that carry it out. Each returns its exit status.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/table/inputs.hpp"
#include "ferry/options.hpp"

namespace ferry::cli {

struct Request {
  std::vector<std::string> sources;
  std::vector<std::string> compiler_flags;  // each one word, as in "-Iinclude"
  std::string function;
  std::vector<std::string> functions;  // for `build`, which takes any number
  std::string expression;              // in Lua, in place of the sources
  InputOptions inputs;
  Options options;
  std::string output;
  std::string plot;
  std::string header;
  std::string depfile;
  bool allow_refusals = false;
  std::vector<double> breaks;
  std::string emit;
  std::optional<double> relative_tolerance;
  std::optional<double> absolute_tolerance;
};

int run_map(const Request& request);
int run_integrate(const Request& request);
int run_check(const Request& request);
int run_verify(const Request& request);
int run_bench(const Request& request);
int run_build(const Request& request);
int run_devices(const Request& request);

}  // namespace ferry::cli
