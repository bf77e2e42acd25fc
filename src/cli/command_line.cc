#include "cli/command_line.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <map>
#include <sstream>
#include <utility>

#include "base/spelling.hpp"
#include "cli/compiler_flags.hpp"
#include "cli/job/expression.hpp"
#include "cli/table/messages.hpp"
#include "cli/table/output_file.hpp"
#include "cli/table/text.hpp"

namespace ferry::cli {
namespace {

constexpr const char* overview = R"(Examples:
  ferry map price.c normal.c --fn price --in options.csv
  ferry check price.c normal.c --fn price
  ferry map --help

Exit status: 0 success; 1 the code or the data is at fault; 2 usage; 3 the environment; 4 a fault in ferry.)";

constexpr const char* map_examples =
    R"(Inputs feed parameters, and the fields of a struct, by name. Files are read side by side, and each of
their rows is repeated for every point of the ranges. A pointer to non-const that gets no input is a result.

Examples:
  ferry map price.c normal.c --fn price --in options.csv
  ferry map wave.cc --fn height --range x=0:1:101 --range t=0:5:6 --set depth=10
  ferry map model.lua --fn f --in x=values.npy --out results.npy --device gpu
  zcat book.csv.gz | ferry map price.c normal.c --fn price --in - --set rate=0.04 --out prices.csv)";

constexpr const char* integrate_examples =
    R"(Gives one integral for each row of the inputs. It has converged when its error is within either
tolerance. If any has not, its row is still written, and the exit status is 1.

Examples:
  ferry integrate --lua 'exp(-x^2)' --over x=-inf:inf
  ferry integrate model.c --fn f --over x=0:10 --range y=1:10:1000 --plot areas.png
  ferry integrate --lua 'exp(x*y)' --over x=0:1 --over y=0:2 --rel-tol 1e-8)";

constexpr const char* check_examples =
    R"(Needs no GPU. Exits 1 if the function can reach anything that the device cannot do.

Examples:
  ferry check price.c normal.c --fn price
  ferry check price.c normal.c --fn price --emit ptx > price.ptx
  ferry check lattice.c --fn price --device cpu --emit asm)";

constexpr const char* verify_examples =
    R"(Two numbers agree if they are within either tolerance. Exits 1 if any result disagrees, or if rows race.

Examples:
  ferry verify price.c normal.c --fn price --in options.csv
  ferry verify orbit.c --fn radius --range t=0:100:10000 --device gpu --rel-tol 1e-12)";

constexpr const char* bench_examples =
    R"(Gives the best of several runs, without reading and writing tables. Exits 1 if any result disagrees with
native code.

Examples:
  ferry bench price.c normal.c --fn price --in options.csv
  ferry bench orbit.c --fn radius --range t=0:100:1000000 --device cpu --threads 4)";

constexpr const char* build_examples =
    R"(The files keep their symbols, and their loops are compiled for the GPU and for each kind of CPU. The
result runs where there is no compiler. A C compiler's flags can be given as they are.

Examples:
  ferry build multiply.c -o multiply.o
  ferry build price.c normal.c --fn price -o libprice.so      # adds price_map, and writes price.h
  ferry build model.lua --fn f -o model.o)";

/// Leaves out the notes on validators and repetition, which crowd the help.
class Formatter final : public CLI::Formatter {
 public:
  Formatter() {
    column_width(32);
    label("SUBCOMMAND", "COMMAND");
    label("Positionals", "Arguments");
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_option_text().empty() ? "" : " " + option->get_option_text();
  }
};

class Parser {
 public:
  Parser() {
    app_.formatter(std::make_shared<Formatter>());
    app_.allow_extras();  // so that they can be refused with a suggestion
    app_.require_subcommand(0, 1);
    app_.set_help_flag("-h,--help", "Show this help");
    app_.set_version_flag("--version", "ferry " FERRY_VERSION, "Show the version");
    app_.group("Commands");

    CLI::App& map = add_command("map", "Run a function on every row of its inputs", map_examples, run_map);
    add_source_options(map);
    add_input_options(map);
    add_output_options(map);
    add_device_option(map, "auto (default), cpu, gpu, gpu:N or emulated");
    add_launch_options(map);
    add_table_options(map);

    CLI::App& integrate = add_command("integrate", "Integrate a function over one or more of its parameters",
                                      integrate_examples, run_integrate);
    add_source_options(integrate);
    add_integration_options(integrate);
    add_input_options(integrate);
    add_output_options(integrate);
    add_device_option(integrate, "auto (default), cpu, gpu, gpu:N or emulated");
    add_launch_options(integrate);
    add_table_options(integrate);

    CLI::App& check = add_command("check", "Compile a function, and list what a GPU cannot do in it",
                                  check_examples, run_check);
    add_source_options(check);
    add_device_option(check, "gpu (default), cpu or emulated");
    add(check, "--emit", request_.emit, "ptx|llvm|asm", "Print the code on standard output")
        ->check(CLI::IsMember({"ptx", "llvm", "asm"}));

    add_comparison_options(add_command("verify", "Compare each device's results with those of native code",
                                       verify_examples, run_verify));
    add_comparison_options(
        add_command("bench", "Time a function natively and on each device", bench_examples, run_bench));

    CLI::App& build = add_command("build", "Compile ahead of time, to an object file or a shared library",
                                  build_examples, run_build);
    add_files(build);
    add(build, "--fn", request_.functions, "NAME",
        "Add NAME_map, which runs it over arrays; may be repeated");
    add(build, "-o,--out", request_.output, "NAME.o|libNAME.so", "The result");
    add(build, "--header", request_.header, "FILE", "Where to declare each NAME_map (default: NAME.h)");
    add(build, "--depfile", request_.rule.file, "FILE", "Write a rule for make that lists the headers");
    add_device_option(build,
                      "What to compile for beside the CPU: gpu (default), emulated, or cpu for nothing");
    build.add_flag("--allow-refusals", request_.allow_refusals,
                   "Build even if a loop can reach what a GPU cannot do");

    add_command("devices", "List the devices, and say why any is not available", "", run_devices);
    app_.add_subcommand("cc", "A drop-in C compiler that adds ferry's headers and library");
    app_.add_subcommand("c++", "The same for C++, as in CXX=\"ferry c++\"");
    app_.footer(overview);
  }

  Invocation parse(std::span<char* const> arguments) {
    std::vector<std::string> words(arguments.begin(), arguments.end());
    const auto takes_value = [this](const std::string& word) {
      return word.starts_with('-') && std::ranges::any_of(commands_, [&](const auto& command) {
               const CLI::Option* option = command.first->get_option_no_throw(word);
               return option != nullptr && option->get_items_expected_min() > 0;
             });
    };
    if (!words.empty() && words.front() == "build") {
      take_build_flags(words, takes_value, request_);
    } else if (!words.empty() && words.front() != "devices") {
      take_arithmetic_flags(words, takes_value, request_);
    }
    std::ranges::reverse(words);  // CLI11 takes them backwards
    for (std::string& word : words) {
      if (word.starts_with("-std=")) word.insert(0, "-");
    }
    if (!words.empty() && words.back() == "help") {
      words.pop_back();
      words.insert(words.begin(), "--help");
    }
    try {
      app_.parse(words);
    } catch (const CLI::Success& answered) {
      std::ostringstream text;
      app_.exit(answered, text);
      OutputFile("-").write(text.str());
      return {};
    } catch (const CLI::ParseError& error) {
      refuse(error.what());
    }
    refuse_leftovers(app_);
    if (app_.get_subcommands().empty()) fail(Cause::usage, "name a command.\n\n{}", app_.help());
    const CLI::App& command = *app_.get_subcommands()[0];
    if (!commands_.contains(&command)) refuse(command.get_name() + " must be the first argument");
    refuse_leftovers(command);
    if (!request_.expression.empty()) {
      if (!request_.sources.empty() || !request_.function.empty())
        refuse("--lua takes the place of FILE and --fn");
      request_.function = expression_function;
    } else if (command.get_option_no_throw("--fn")) {
      if (request_.sources.empty()) refuse("name at least one source file");
      if (request_.function.empty() && commands_.at(&command) != run_build)
        refuse("name the function with --fn NAME");
    }
    return {commands_.at(&command), std::move(request_)};
  }

 private:
  [[noreturn]] void refuse(const std::string& message) const {
    const std::string command =
        app_.get_subcommands().empty() ? "" : app_.get_subcommands()[0]->get_name() + " ";
    fail(Cause::usage, "{}\nSee 'ferry {}--help'.", message, command);
  }

  void refuse_leftovers(const CLI::App& command) const {
    std::vector<std::string> leftovers = command.remaining();
    std::erase(leftovers, "--");
    if (leftovers.empty()) return;
    const bool flag = leftovers[0].starts_with('-');
    const std::string word = flag ? leftovers[0].substr(0, leftovers[0].find('=')) : leftovers[0];
    std::vector<std::string> known;
    for (const CLI::App* subcommand : command.get_subcommands({})) known.push_back(subcommand->get_name());
    const char* kind = known.empty() ? "argument" : "command";
    for (const CLI::Option* option : command.get_options()) {
      for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
    }
    refuse(fmt::format("unknown {} {}{}", flag ? "flag" : kind, in_quotes(word),
                       runtime::suggest_nearest(word, known)));
  }

  CLI::App& add_command(const char* name, const char* summary, const char* examples,
                        int (*run)(const Request&)) {
    CLI::App* command = app_.add_subcommand(name, summary)->footer(examples);
    commands_[command] = run;
    return *command;
  }

  /// An option that takes one value each time that it is given.
  template <class Value>
  static CLI::Option* add(CLI::App& command, const char* flag, Value& value, const char* form,
                          const char* help) {
    return command.add_option(flag, value, help)->option_text(form)->allow_extra_args(false);
  }

  static CLI::Option* add_handler(CLI::App& command, const char* flag, const char* form, const char* help,
                                  const std::function<void(const std::string&)>& handle) {
    return command.add_option_function<std::string>(flag, handle, help)->option_text(form);
  }

  template <class Value>
  void add_choice(CLI::App& command, const char* flag, std::optional<Value>& value,
                  const std::map<std::string, Value>& choices, const char* form, const char* help) {
    add_handler(command, flag, form, help, [=, this, &value](const std::string& word) {
      if (!choices.contains(word)) refuse(fmt::format("{} takes {}, not {}", flag, form, in_quotes(word)));
      value = choices.at(word);
    })->group(table_group);
  }

  void add_tolerance(CLI::App& command, const char* flag, std::optional<double>& value, const char* help) {
    const auto handle = [this, flag, &value](double number) {
      if (!(number >= 0)) refuse(fmt::format("{} must be 0 or more", flag));
      value = number;
    };
    command.add_option_function<double>(flag, handle, help)->option_text("X");
  }

  void add_source_options(CLI::App& command) {
    add_files(command);
    add(command, "--fn", request_.function, "NAME", "The function");
  }

  void add_files(CLI::App& command) {
    command.add_option("FILE", request_.sources,
                       "Source files, linked together: .c, .cc, .cpp, .cxx or .lua");
    const auto pass_on = [&](const char* flag, const char* prefix, const char* form, const char* help) {
      add_handler(
          command, flag, form, help,
          [this, prefix](const std::string& value) { request_.compiler_flags.push_back(prefix + value); })
          ->trigger_on_parse()  // keeps them in order
          ->group("Compiling");
    };
    pass_on("-I", "-I", "FOLDER", "Look for headers there too");
    pass_on("-D", "-D", "NAME[=VALUE]", "Define a macro");
    pass_on("-U", "-U", "NAME", "Undefine a macro");
    pass_on("--std", "-std=", "STANDARD", "The language standard; also written -std=c++20");
    pass_on("--march", "-march=", "PROCESSOR", "With FMA, fuses a * b + c; also written -march=native");
    pass_on("--ffp-contract", "-ffp-contract=", "off|on|fast",
            "What FMA may fuse; also written -ffp-contract=off");
    pass_on("-L", "-L", "FOLDER", "Look for libraries there too");
    pass_on("-l", "-l", "LIBRARY", "Link with a shared library");
  }

  void add_input_options(CLI::App& command) {
    InputOptions& inputs = request_.inputs;
    add(command, "--in", inputs.files, "FILE|NAME=FILE.npy",
        "A CSV table (- is standard input), an array, or an .npz archive");
    add(command, "--set", inputs.values, "NAME=VALUE", "The same value in every row");
    add(command, "--range", inputs.ranges, "NAME=FROM:TO:COUNT", "Evenly spaced values, both ends included");
  }

  void add_output_options(CLI::App& command) {
    add(command, "-o,--out", request_.output, "FILE", "Write a .csv or .npy file, whole or not at all");
    add(command, "--plot", request_.plot, "FILE.png", "Draw a curve for one range, or a heat map for two");
  }

  void add_integration_options(CLI::App& command) {
    Options& options = request_.options;
    add(command, "--lua", request_.expression, "EXPRESSION", "The integrand, in place of FILE and --fn");
    add(command, "--over", request_.inputs.limits, "NAME=FROM:TO",
        "A variable and its limits, which may be inf");
    add(command, "--break", request_.breaks, "X[,X...]",
        "Known jumps, peaks or singularities, in one dimension")
        ->delimiter(',');
    add_tolerance(command, "--rel-tol", request_.relative_tolerance, "Relative tolerance (1e-10)");
    add_tolerance(command, "--abs-tol", request_.absolute_tolerance, "Absolute tolerance (1e-14)");
    add(command, "--max-evaluations", options.max_evaluations, "N", "The budget of each integral")
        ->check(CLI::Range(std::int64_t{1}, INT64_MAX));
    add_handler(command, "--method", "cubature|sampling", "In several dimensions (default: cubature up to 4)",
                [&](const std::string& word) {
                  options.method = word == "cubature" ? Method::cubature : Method::sampling;
                })
        ->check(CLI::IsMember({"cubature", "sampling"}));
    add(command, "--seed", options.seed, "N", "The seed for sampling");
  }

  void add_comparison_options(CLI::App& command) {
    add_source_options(command);
    add_input_options(command);
    add_device_option(command, "Only this one: cpu, gpu, gpu:N or emulated");
    add_tolerance(command, "--rel-tol", request_.relative_tolerance,
                  "Relative tolerance (1e-9; 1e-4 for float)");
    add_tolerance(command, "--abs-tol", request_.absolute_tolerance,
                  "Absolute tolerance (1e-12; 1e-6 for float)");
    add_launch_options(command);
    add_table_options(command);
  }

  void add_table_options(CLI::App& command) {
    CsvOptions& csv = request_.inputs.csv;
    add(command, "--column", request_.inputs.columns, "NAME=COLUMN",
        "The column that feeds an input, by heading or number")
        ->group(table_group);
    add_choice(command, "--separator", csv.separator,
               {{",", ','}, {";", ';'}, {"|", '|'}, {"tab", '\t'}, {"space", ' '}}, ",|;|tab|space",
               "What separates cells");
    add_choice(command, "--decimal", csv.decimal, {{"point", Decimal::point}, {"comma", Decimal::comma}},
               "point|comma", "The decimal mark");
    add_choice(command, "--percent", csv.percent,
               {{"fraction", Percent::fraction}, {"number", Percent::number}}, "fraction|number",
               "Whether 5% is 0.05 or 5");
    add_choice(command, "--totals", csv.totals, {{"skip", Totals::skip}, {"keep", Totals::keep}}, "skip|keep",
               "What to do with rows that look like totals");
    add_choice(command, "--empty-rows", csv.empty_rows,
               {{"skip", EmptyRows::skip}, {"refuse", EmptyRows::refuse}}, "skip|refuse",
               "What to do with empty rows among the data");
    add_handler(command, "--header", "N|none", "The line that has the headings",
                [&](const std::string& word) {
                  csv.header_line = to_integer<std::uint64_t>(word).value_or(no_header);
                  if (csv.header_line == no_header && word != "none") {
                    refuse(fmt::format("--header takes a line's number or none, not {}", in_quotes(word)));
                  }
                })
        ->group(table_group);
    add(command, "--skip-line", csv.skipped_lines, "N[,N...]", "Leave out lines, such as a row of units")
        ->delimiter(',')
        ->group(table_group);
  }

  void add_device_option(CLI::App& command, const char* help) {
    add_handler(command, "--device", "DEVICE", help,
                [this](const std::string& name) { request_.options.device = name; });
  }

  void add_launch_options(CLI::App& command) {
    add(command, "--threads", request_.options.threads, "N", "CPU threads (default: all)")
        ->check(CLI::Range(1, 4096));
    command.add_flag("-v,--verbose", request_.options.verbose, "Describe each launch on standard error");
  }

  static constexpr const char* table_group = "For a table that can be read in more than one way";

  CLI::App app_{"ferry runs ordinary C, C++ and Lua functions on a GPU, or on every core and SIMD lane.\n",
                "ferry"};
  std::map<const CLI::App*, int (*)(const Request&)> commands_;
  Request request_;
};

}  // namespace

Invocation parse_command_line(std::span<char* const> arguments) { return Parser().parse(arguments); }

}  // namespace ferry::cli
