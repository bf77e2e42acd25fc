// Finds the parameter or field that a user's name stands for.
//
// The slot "o.centre.x" answers to that, to "centre.x" and to "x". A name in the same letter case fits
// better than one in another, which fits better than one that differs in spaces, dots or underscores. Among
// equals, the name that leaves out less fits better.
#pragma once

#include <compare>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "cli/table/rows.hpp"
#include "interface/signature.hpp"

namespace ferry::cli {

/// "o" and "spot" give "o.spot"; "v" and "[2]" give "v[2]".
std::string join_path(std::string_view parent, std::string_view path);

bool names_a_percentage(std::string_view heading);

/// One slot, or the run of slots that make up a struct or an array.
struct Target {
  std::string name;
  std::size_t first;
  std::size_t count;
  bool scalar;
};

class Names {
 public:
  explicit Names(const abi::Signature& signature);

  /// Every scalar of every parameter, in order. A slot's array is its parameter's index.
  const std::vector<Slot>& slots() const { return slots_; }

  /// Lower is better.
  struct Fit {
    bool unit_left_out = false;
    enum Spelling { exact, other_case, loose } spelling = exact;
    int parts_left_out = 0;
    auto operator<=>(const Fit&) const = default;
  };
  struct Match {
    std::vector<const Target*> targets;  // those that fit best; several if the name is ambiguous
    Fit fit;
  };
  Match match(std::string_view name, bool scalars_only) const;
  /// The scalars that a table's heading names. It may end in a unit: "Mass (kg)", "t [s]".
  Match match_heading(std::string_view heading) const;

  /// The one target of a name on the command line. `flag` is for the message if there is none.
  const Target& find(std::string_view name, std::string_view flag) const;

  /// "'x' could be a.x or b.x; ..."
  static std::string explain_ambiguity(std::string_view name, const Match& match);

 private:
  struct Alias {
    std::size_t target;
    std::size_t start;  // where it begins in the target's name
    int parts_left_out;
  };

  void add_targets_of(std::size_t slot, std::unordered_map<std::string, std::size_t>& known);

  std::string function_;
  std::vector<Slot> slots_;
  std::vector<Target> targets_;
  std::unordered_map<std::string, std::vector<Alias>> aliases_;  // by loose spelling
};

}  // namespace ferry::cli
