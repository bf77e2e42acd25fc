// What inference knows of a value: the tags that it may have, and the range of a whole number.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "support/lua/layout.hpp"

namespace ferry::lua {

/// Whole numbers from `low` to `high`.
struct Range {
  /// Within this, sums and remainders are exact in a double, and no loop counter gets further.
  static constexpr std::int64_t limit = std::int64_t{1} << 46;

  std::int64_t low;
  std::int64_t high;

  /// Nothing if the ends are not whole or are beyond the limit.
  static std::optional<Range> between(double low, double high);
  bool within(Range outer) const { return low >= outer.low && high <= outer.high; }
  bool operator==(const Range&) const = default;
};

constexpr Range no_range{0, -1};
constexpr Range int32_range{INT32_MIN, INT32_MAX};

/// An empty type is that of a value that no run produces.
class Type {
 public:
  Type() = default;
  explicit Type(Tag tag) : tags_{tag} {}
  static Type number(std::optional<Range> range);

  const std::vector<Tag>& tags() const { return tags_; }
  bool empty() const { return tags_.empty(); }
  bool has(Tag tag) const { return std::ranges::binary_search(tags_, tag); }
  bool is(Tag tag) const { return tags_.size() == 1 && tags_.front() == tag; }
  bool meets(const Type& other) const {
    return std::ranges::any_of(tags_, [&](Tag tag) { return other.has(tag); });
  }
  /// Present if the value can be a number, and is then always whole.
  const std::optional<Range>& range() const { return range_; }

  /// For a table, indices that have been given a value. Unless something stores nil, reads there need no
  /// test.
  Range filled() const { return filled_; }
  /// Records more such indices. Of two ranges that do not touch, the longer is kept.
  Type with_filled(Range more) const;

  /// Widens this to cover the other. Says whether it changed.
  bool add(const Type& other);
  /// Gives up on the ends of the range that have moved since `before`.
  void extrapolate(Range before);
  /// `tags` must be in order.
  Type narrowed(std::vector<Tag> tags) const;
  Type without(Tag tag) const;

 private:
  bool has_objects() const { return !tags_.empty() && tags_.back() > text_tag; }

  std::vector<Tag> tags_;
  std::optional<Range> range_;
  Range filled_ = no_range;
};

/// A type that grows from one round of inference to the next.
struct Fact {
  Type type;
  int last_round = 0;
  int rounds = 0;  // in which it grew
};

/// The same for a list of values, such as arguments.
struct ListFact {
  std::vector<Fact> items;
  std::optional<std::size_t> least;  // the shortest list, once there has been one
};

}  // namespace ferry::lua
