#include "cli/table/feed.hpp"

#include <algorithm>

#include "cli/table/messages.hpp"
#include "cli/table/text.hpp"

namespace ferry::cli {
namespace {

/// The best column so far for one slot.
struct Claim {
  std::size_t column;
  Names::Match match;
  std::optional<std::size_t> rival;  // another column that fits as well
};

}  // namespace

std::optional<std::size_t> find_column(std::span<const std::string> headings, const ColumnChoice& choice) {
  const auto similar = [&](const std::string& heading) { return same_letters(heading, choice.column); };
  if (std::ranges::count(headings, choice.column) == 1) {
    return std::ranges::find(headings, choice.column) - headings.begin();
  }
  if (std::ranges::count_if(headings, similar) == 1) {
    return std::ranges::find_if(headings, similar) - headings.begin();
  }
  const std::size_t number = to_integer<std::size_t>(choice.column).value_or(0);
  return number >= 1 && number <= headings.size() ? std::optional(number - 1) : std::nullopt;
}

std::vector<Link> link_columns(std::span<const std::string> headings, const Names& names,
                               std::span<const ColumnChoice> choices, const std::vector<bool>& taken,
                               const std::string& place) {
  std::vector<Link> links;
  std::vector<bool> chosen_slot(names.slots().size());
  std::vector<bool> chosen_column(headings.size());
  for (const ColumnChoice& choice : choices) {
    chosen_slot[choice.slot] = true;
    if (const std::optional<std::size_t> column = find_column(headings, choice)) {
      links.push_back({*column, choice.slot});
      chosen_column[*column] = true;
    }
  }

  std::vector<std::optional<Claim>> claims(names.slots().size());
  for (std::size_t column = 0; column < headings.size(); ++column) {
    const Names::Match match = names.match_heading(headings[column]);
    if (chosen_column[column] && match.targets.size() > 1) continue;
    for (const Target* target : match.targets) {
      std::optional<Claim>& claim = claims[target->first];
      if (!claim || match.fit < claim->match.fit) {
        claim = {column, match};
      } else if (match.fit == claim->match.fit) {
        claim->rival = column;
      }
    }
  }

  for (std::size_t slot = 0; slot < claims.size(); ++slot) {
    if (!claims[slot] || chosen_slot[slot]) continue;
    const auto& [column, match, rival] = *claims[slot];
    const std::string& name = names.slots()[slot].heading;
    if (match.targets.size() > 1 && !taken[slot]) {
      fail(Cause::code, "{}: column {}, or choose with --column {}={}", place,
           Names::explain_ambiguity(headings[column], match), name, column + 1);
    }
    if (rival && !taken[slot]) {
      fail(Cause::code,
           "{0}: columns {1} ({3}) and {2} ({4}) both name {5}; choose with --column {5}={1} or --column "
           "{5}={2}",
           place, column + 1, *rival + 1, in_quotes(headings[column]), in_quotes(headings[*rival]), name);
    }
    if (match.targets.size() == 1) links.push_back({column, slot});
  }
  std::ranges::sort(links, {}, &Link::column);
  return links;
}

}  // namespace ferry::cli
