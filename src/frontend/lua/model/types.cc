#include "frontend/lua/model/types.hpp"

#include <cmath>
#include <iterator>

namespace ferry::lua {

std::optional<Range> Range::between(double low, double high) {
  const auto fits = [](double end) { return std::abs(end) <= limit && end == std::floor(end); };
  if (!fits(low) || !fits(high)) return std::nullopt;
  return Range{static_cast<std::int64_t>(low), static_cast<std::int64_t>(high)};
}

Type Type::number(std::optional<Range> range) {
  Type type(number_tag);
  type.range_ = range;
  return type;
}

Type Type::with_filled(Range more) const {
  Type result = *this;
  if (more.high < more.low) return result;
  if (filled_ != no_range && more.low <= filled_.high + 1 && more.high >= filled_.low - 1) {
    result.filled_ = {std::min(filled_.low, more.low), std::max(filled_.high, more.high)};
  } else if (more.high - more.low > filled_.high - filled_.low) {
    result.filled_ = more;
  }
  return result;
}

bool Type::add(const Type& other) {
  const Range filled_before = filled_;
  if (other.has_objects()) {
    const Range both{std::max(filled_.low, other.filled_.low), std::min(filled_.high, other.filled_.high)};
    filled_ = !has_objects() ? other.filled_ : both.low <= both.high ? both : no_range;
  }
  const std::optional<Range> before = range_;
  if (other.has(number_tag)) {
    if (!has(number_tag) || !other.range_) {
      range_ = other.range_;
    } else if (range_) {
      range_ = {std::min(range_->low, other.range_->low), std::max(range_->high, other.range_->high)};
    }
  }
  if (std::ranges::includes(tags_, other.tags_)) return range_ != before || filled_ != filled_before;
  std::vector<Tag> both;
  std::ranges::set_union(tags_, other.tags_, std::back_inserter(both));
  tags_ = std::move(both);
  return true;
}

void Type::extrapolate(Range before) {
  if (!range_) return;
  if (!range_->within(int32_range)) {
    if (*range_ != before) range_.reset();
    return;
  }
  if (range_->low < before.low) range_->low = int32_range.low;
  if (range_->high > before.high) range_->high = int32_range.high;
}

Type Type::narrowed(std::vector<Tag> tags) const {
  Type result;
  result.tags_ = std::move(tags);
  if (result.has(number_tag)) result.range_ = range_;
  if (result.has_objects()) result.filled_ = filled_;
  return result;
}

Type Type::without(Tag tag) const {
  std::vector<Tag> rest = tags_;
  std::erase(rest, tag);
  return narrowed(std::move(rest));
}

}  // namespace ferry::lua
