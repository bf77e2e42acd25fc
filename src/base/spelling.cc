#include "base/spelling.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace ferry::runtime {
namespace {

constexpr std::size_t longest_name = 256;

/// Edits between two names, in any letter case, where swapping neighbours is one edit.
std::size_t distance(std::string_view first, std::string_view second) {
  const auto same = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
  std::vector<std::vector<std::size_t>> cost(first.size() + 1, std::vector<std::size_t>(second.size() + 1));
  std::iota(cost[0].begin(), cost[0].end(), 0);
  for (std::size_t i = 1; i <= first.size(); ++i) {
    cost[i][0] = i;
    for (std::size_t j = 1; j <= second.size(); ++j) {
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (same(first[i - 1], second[j - 1]) ? 0 : 1)});
      if (i > 1 && j > 1 && same(first[i - 1], second[j - 2]) && same(first[i - 2], second[j - 1])) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

}  // namespace

std::string suggest_nearest(std::string_view name, std::span<const std::string> known) {
  const std::string* nearest = nullptr;
  std::size_t least = std::max<std::size_t>(1, (name.size() + 1) / 3) + 1;
  for (const std::string& candidate : known) {
    if (std::max(name.size(), candidate.size()) > longest_name) continue;
    std::size_t edits = distance(name, candidate);
    // An abbreviation, such as "vol" for "volatility", is as near as is allowed.
    const std::size_t shorter = std::min(name.size(), candidate.size());
    if (nearest == nullptr && shorter >= 3 &&
        distance(name.substr(0, shorter), candidate.substr(0, shorter)) == 0) {
      edits = std::min(edits, least - 1);
    }
    if (edits < least) {
      least = edits;
      nearest = &candidate;
    }
  }
  return nearest != nullptr ? "; did you mean '" + *nearest + "'?" : "";
}

}  // namespace ferry::runtime
