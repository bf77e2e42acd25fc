#include "cli/compiler_flags.hpp"

#include <algorithm>
#include <initializer_list>

#include "cli/table/messages.hpp"
#include "runtime/load/source.hpp"

namespace ferry::cli {
namespace {

/// A pattern that ends in a star stands for every word that starts so.
bool is_among(std::string_view word, std::initializer_list<std::string_view> patterns) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) {
    return pattern.ends_with('*') ? word.starts_with(pattern.substr(0, pattern.size() - 1)) : word == pattern;
  });
}

bool is_followed_by_its_value(std::string_view flag) {
  return is_among(flag, {"-MF", "-MQ", "-MT", "-Xassembler", "-Xclang", "-Xlinker", "-Xpreprocessor",
                         "-idirafter", "-imacros", "-include", "-iquote", "-isysroot", "-isystem", "-mllvm",
                         "-target", "-x", "-z", "--param", "--sysroot"});
}

bool instruments(std::string_view flag) {
  return is_among(flag, {"-fsanitize*", "-fprofile-*", "-fcs-profile-*", "-fcoverage-*", "-ftest-coverage",
                         "--coverage", "-finstrument-functions*", "-fxray-*", "-p", "-pg"});
}

bool is_needless(std::string_view flag) {
  if (flag.starts_with("-W")) return !is_among(flag, {"-Wl,*", "-Wp,*"});
  return is_among(flag, {"-c",
                         "-shared",
                         "-pipe",
                         "-O*",
                         "-g*",
                         "-w",
                         "-pedantic*",
                         "--pedantic*",
                         "-fPIC",
                         "-fpic",
                         "-fPIE",
                         "-fpie",
                         "-fno-PIC",
                         "-fno-pic",
                         "-fno-PIE",
                         "-fno-pie",
                         "-pie",
                         "-no-pie",
                         "-flto*",
                         "-ffat-lto-objects",
                         "-fno-fat-lto-objects",
                         "-fdiagnostics-*",
                         "-fno-sanitize*",
                         "-specs=*",
                         "-save-temps*",
                         "--param*",
                         "-Xassembler",
                         "-mllvm"});
}

bool is_for_the_linker(std::string_view flag) {
  return is_among(flag, {"-Wl,*", "-Xlinker", "-z", "-s", "-rdynamic", "-fuse-ld=*", "-static-lib*"});
}

bool is_for_the_compiler(std::string_view flag) {
  return is_among(flag, {"-f*", "-m*", "-i*", "-x*", "-X*", "-Wp,*", "-pthread", "-ansi", "-nostdinc*",
                         "-stdlib=*", "-target", "--target=*", "--sysroot*", "-Qunused-arguments"});
}

/// Returns false for a flag that is not a compiler's.
bool take_build_flag(const std::string& flag, const std::optional<std::string>& value, Request& request) {
  MakeRule& rule = request.rule;
  if (is_among(flag, {"-Wp,-MD,*", "-Wp,-MMD,*"})) {
    rule.file = flag.substr(flag.find("D,") + 2);
  } else if (is_among(flag, {"-MD", "-MMD"})) {
    rule.is_wanted = true;
  } else if (flag == "-MP") {
    rule.has_empty_rules = true;
  } else if (flag.starts_with("-MF")) {
    rule.file = value.value_or(flag.substr(3));
  } else if (is_among(flag, {"-MT*", "-MQ*"})) {
    (flag[2] == 'T' ? rule.escaped_targets : rule.targets).push_back(value.value_or(flag.substr(3)));
  } else if (instruments(flag)) {
    say(fmt::format("{} is left out, since ferry build does not instrument code", in_quotes(flag)));
  } else if (!is_needless(flag)) {
    if (!is_for_the_linker(flag) && !is_for_the_compiler(flag)) return false;
    std::vector<std::string>& flags = is_for_the_linker(flag) ? request.link_flags : request.compiler_flags;
    flags.push_back(flag);
    if (value) flags.push_back(*value);
  }
  return true;
}

/// Erases each flag that `take` accepts, with its value.
void take_flags(std::vector<std::string>& words, const TakesValue& takes_value, auto take) {
  for (auto word = words.begin(); word != words.end() && *word != "--";) {
    const bool has_value = is_followed_by_its_value(*word) && word + 1 != words.end();
    if (is_followed_by_its_value(*word) == has_value &&
        take(*word, has_value ? std::optional(word[1]) : std::nullopt)) {
      word = words.erase(word, word + (has_value ? 2 : 1));
    } else {
      word += takes_value(*word) && word + 1 != words.end() ? 2 : 1;
    }
  }
}

}  // namespace

void take_arithmetic_flags(std::vector<std::string>& words, const TakesValue& takes_value, Request& request) {
  take_flags(words, takes_value, [&](const std::string& flag, const std::optional<std::string>& /*value*/) {
    if (!runtime::is_arithmetic_flag(flag)) return false;
    request.compiler_flags.push_back(flag);
    return true;
  });
}

void take_build_flags(std::vector<std::string>& words, const TakesValue& takes_value, Request& request) {
  take_flags(words, takes_value, [&](const std::string& flag, const std::optional<std::string>& value) {
    return take_build_flag(flag, value, request);
  });
}

}  // namespace ferry::cli
