#include "cli/table/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/spelling.hpp"
#include "cli/table/messages.hpp"
#include "cli/table/text.hpp"

namespace ferry::cli {
namespace {

std::string loose_spelling(std::string_view name) {
  std::string loose;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const bool inside = i > 0 && i + 1 < name.size();
    if (!inside || std::string_view(" _-.").find(name[i]) == name.npos) loose += to_lower(name[i]);
  }
  return loose;
}

}  // namespace

std::string join_path(std::string_view parent, std::string_view path) {
  const bool dot = !parent.empty() && !path.empty() && !path.starts_with('[');
  return fmt::format("{}{}{}", parent, dot ? "." : "", path);
}

bool names_a_percentage(std::string_view heading) {
  const std::string lower = lower_case(heading);
  return std::ranges::any_of(std::array{"%", "pct", "percent"},
                             [&](const char* word) { return lower.find(word) != lower.npos; });
}

Names::Names(const abi::Signature& signature) : function_(signature.name) {
  std::unordered_map<std::string, std::size_t> known;
  for (std::size_t index = 0; index < signature.parameters.size(); ++index) {
    const abi::Parameter& parameter = signature.parameters[index];
    const std::string name = parameter.name.empty() ? fmt::format("arg{}", index + 1) : parameter.name;
    for (const abi::Field& field : parameter.fields) {
      slots_.push_back({.name = join_path(name, field.path), .array = index, .field = field});
      add_targets_of(slots_.size() - 1, known);
    }
  }
  for (Slot& slot : slots_) {
    const Match own = match(slot.field.path, true);
    const bool enough = own.targets.size() == 1 && own.targets[0]->name == slot.name;
    slot.heading = enough ? slot.field.path : slot.name;
  }
}

void Names::add_targets_of(std::size_t slot, std::unordered_map<std::string, std::size_t>& known) {
  const std::string& full = slots_[slot].name;
  for (std::size_t end = 1; end <= full.size(); ++end) {
    if (end < full.size() && full[end] != '.' && full[end] != '[') continue;
    const std::string name = full.substr(0, end);
    const auto [entry, added] = known.try_emplace(name, targets_.size());
    if (!added && end < full.size()) {
      ++targets_[entry->second].count;
      continue;
    }
    std::size_t start = 0;
    for (int left_out = 0; left_out == 0 || start != 0; ++left_out, start = name.find('.', start) + 1) {
      aliases_[loose_spelling(name.substr(start))].push_back({targets_.size(), start, left_out});
    }
    targets_.push_back({name, slot, 1, end == full.size()});
  }
}

Names::Match Names::match(std::string_view name, bool scalars_only) const {
  Match best;
  const auto found = aliases_.find(loose_spelling(name));
  if (found == aliases_.end()) return best;
  for (const Alias& alias : found->second) {
    const Target& target = targets_[alias.target];
    if (scalars_only && !target.scalar) continue;
    const std::string_view spelling = std::string_view(target.name).substr(alias.start);
    Fit fit{.parts_left_out = alias.parts_left_out};
    if (spelling != name) fit.spelling = same_letters(spelling, name) ? Fit::other_case : Fit::loose;
    if (best.targets.empty() || fit < best.fit) best = {{}, fit};
    if (fit == best.fit) best.targets.push_back(&target);
  }
  return best;
}

Names::Match Names::match_heading(std::string_view heading) const {
  Match found = match(heading, true);
  const std::size_t start = heading.find_last_of("([");
  if (!found.targets.empty() || start == heading.npos || !is_bracketed(heading.substr(start))) return found;
  // "x[2]" is an element. Under "Rate (%)", 5 could be 5 or 0.05.
  const std::string_view unit = heading.substr(start + 1, heading.size() - start - 2);
  if (all_digits(unit) || names_a_percentage(unit)) return found;
  found = match(trimmed(heading.substr(0, start)), true);
  found.fit.unit_left_out = true;
  return found;
}

const Target& Names::find(std::string_view name, std::string_view flag) const {
  const Match found = match(name, false);
  if (found.targets.size() == 1) return *found.targets[0];
  if (!found.targets.empty()) fail(Cause::usage, "{}: {}", flag, explain_ambiguity(name, found));
  constexpr std::size_t most_listed = 12;
  std::vector<std::string> headings;
  headings.reserve(slots_.size());
  for (const Slot& slot : slots_) headings.push_back(slot.heading);
  std::string hint = runtime::suggest_nearest(name, headings);
  if (hint.empty() && !headings.empty() && headings.size() <= most_listed) {
    hint = fmt::format("; it takes {}", fmt::join(headings, ", "));
  }
  fail(Cause::usage, "{}: {} has no input named {}{}", flag, function_, in_quotes(name), hint);
}

std::string Names::explain_ambiguity(std::string_view name, const Match& match) {
  return fmt::format("{} could be {} or {}; write the full name, in the same letter case", in_quotes(name),
                     match.targets[0]->name, match.targets[1]->name);
}

}  // namespace ferry::cli
