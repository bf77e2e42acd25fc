// Lua's patterns, by backtracking. The front end has checked that the pattern is well formed.
#include "support/lua/runtime.hpp"

namespace ferry::lua {
namespace {

using Byte = unsigned char;

constexpr int no_match = -1;

bool is_between(int c, int low, int high) { return c >= low && c <= high; }

/// Whether `c` is what %name stands for.
bool is_in_class(int c, int name) {
  const bool is_letter = is_between(c | ' ', 'a', 'z'), is_digit = is_between(c, '0', '9');
  const bool is_visible = is_between(c, '!', '~');
  const bool negated = is_between(name, 'A', 'Z');
  switch (negated ? name | ' ' : name) {
    case 'a': return is_letter != negated;
    case 'c': return (c < ' ' || c == 127) != negated;
    case 'd': return is_digit != negated;
    case 'g': return is_visible != negated;
    case 'l': return is_between(c, 'a', 'z') != negated;
    case 'p': return (is_visible && !is_letter && !is_digit) != negated;
    case 's': return (c == ' ' || is_between(c, '\t', '\r')) != negated;
    case 'u': return is_between(c, 'A', 'Z') != negated;
    case 'w': return (is_letter || is_digit) != negated;
    case 'x': return (is_digit || is_between(c | ' ', 'a', 'f')) != negated;
    case 'z': return (c == 0) != negated;
    default: return c == name;
  }
}

/// The end of the character, class or set that starts at `item`.
const Byte* end_of(const Byte* item) {
  if (*item != '[') return item + (*item == '%' ? 2 : 1);
  item += item[1] == '^' ? 2 : 1;
  do item += *item == '%' ? 2 : 1;
  while (*item != ']');
  return item + 1;
}

bool fits(int c, const Byte* item, const Byte* end) {
  if (*item != '[') return *item == '%' ? is_in_class(c, item[1]) : *item == '.' || *item == c;
  const bool negated = item[1] == '^';
  for (item += negated ? 2 : 1, --end; item < end;) {
    const int size = *item == '%' ? 2 : item[1] == '-' && item + 2 < end ? 3 : 1;
    if (size == 2 ? is_in_class(c, item[1]) : is_between(c, *item, item[size - 1])) return !negated;
    item += size;
  }
  return negated;
}

struct Matcher {
  /// Whether the subject has a byte there.
  bool has(int place) {
    is_unsure |= subject->partial && place >= known_length(subject);
    return place < known_length(subject);
  }
  int at(int place) const { return bytes_of(subject)[place]; }

  /// Returns where the match of the pattern from `item` on ends. `opened` captures have begun, and `open` has
  /// a bit for each that has not ended.
  int match(int place, const Byte* item, int opened, unsigned open) {
    while (item != pattern_end) {
      if (*item == '(') {
        bounds[2 * opened] = place;
        open |= 1U << opened++;
        ++item;
      } else if (*item == ')') {
        const int innermost = 31 - __builtin_clz(open);
        bounds[2 * innermost + 1] = place;
        open ^= 1U << innermost;
        ++item;
      } else if (*item == '$' && item + 1 == pattern_end) {
        return has(place) ? no_match : place;
      } else {
        const Byte* end = end_of(item);
        const int repeat = end == pattern_end ? 0 : *end;
        const auto takes = [&](int next) { return has(next) && fits(at(next), item, end); };
        if (repeat != '*' && repeat != '+' && repeat != '?' && repeat != '-') {
          if (!takes(place++)) return no_match;
          item = end;
          continue;
        }
        const int least = place + (repeat == '+');
        for (const int start = place; repeat != '-' && (repeat != '?' || place == start) && takes(place);)
          ++place;
        for (; place >= least; place += repeat == '-' ? 1 : -1) {
          if (const int found = match(place, end + 1, opened, open); found != no_match) return found;
          if (repeat == '-' && !takes(place)) break;
        }
        return no_match;
      }
    }
    return place;
  }

  const String* subject;
  const Byte* pattern_end;
  int* bounds;
  bool is_unsure = false;
};

}  // namespace

int ferry_lua_match(const String* subject, const String* pattern, int start, int* bounds) {
  const Byte* first = bytes_of(pattern);
  const bool is_anchored = pattern->length > 0 && *first == '^';
  Matcher matcher{subject, first + pattern->length, bounds + 2};
  for (bounds[0] = start;; ++bounds[0]) {
    bounds[1] = matcher.match(bounds[0], first + is_anchored, 0, 0);
    if (bounds[1] != no_match || is_anchored || !matcher.has(bounds[0])) break;
  }
  return matcher.is_unsure ? unknown_text : bounds[1] != no_match;
}

}  // namespace ferry::lua
