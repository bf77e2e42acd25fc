// What the user asked for, and the commands that carry it out. Each returns its exit status.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/table/arguments/inputs.hpp"
#include "ferry/options.hpp"

namespace ferry::cli {

/// The rule for make that lists what `build` read.
struct MakeRule {
  std::string file;
  bool is_wanted = false;        // even if no file is named
  bool has_empty_rules = false;  // one for each header, so that it can be deleted
  std::vector<std::string> targets;
  std::vector<std::string> escaped_targets;
};

struct Request {
  std::vector<std::string> sources;
  std::vector<std::string> compiler_flags;
  std::vector<std::string> link_flags;  // for `build`, besides -L and -l
  std::string function;
  std::vector<std::string> functions;  // for `build`, which takes any number
  std::string expression;              // in Lua, in place of the sources
  InputOptions inputs;
  Options options;
  std::string output;
  std::string plot;
  std::string header;
  MakeRule rule;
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
