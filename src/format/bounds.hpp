// Interval arithmetic, by which the host finds the addresses that a launch can reach before it runs.
//
// A formula is a program for a stack of intervals. A value of any width is congruent, modulo two to that
// width, to some integer in its interval. So sums and products need no width, and truncation needs no
// operation.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace ferry::abi {

struct Operation {
  enum Code : std::uint8_t {
    constant,  // the operand
    word,      // the argument word that the operand numbers
    index,     // of the item
    // These take one interval. The operand is a count of bits.
    as_signed,
    as_unsigned,
    shift_right,
    iterations,  // from zero to the most times that a loop repeats
    // These take two.
    add,
    multiply,
    divide,
    remainder,
    minimum,
    maximum,
    either,
    up_to,  // from the least of the first to the greatest of the second
    // This takes none.
    loaded  // any element of the index array that the operand numbers
  };

  Code code = constant;
  std::int64_t operand = 0;

  auto operator<=>(const Operation&) const = default;
  void serialize(auto& archive) { archive(code, operand); }
};

using Formula = std::vector<Operation>;

/// Both ends are included.
struct Bounds {
  using Integer = __int128;

  Integer low = 0;
  Integer high = 0;
  double visits = 1;  // how many of these values one item can come to, by its loops

  /// The same values, as those of that many bits from `least` up.
  Bounds wrapped(Integer least, std::int64_t bits) const {
    const Integer shift = (low - least) >> bits << bits;
    const Integer most = least + (Integer{1} << bits) - 1;
    return high - shift <= most ? Bounds{low - shift, high - shift, visits} : Bounds{least, most, visits};
  }
  Bounds as_signed(std::int64_t bits = 64) const { return wrapped(-(Integer{1} << (bits - 1)), bits); }
};

inline Bounds apply(Operation operation, Bounds value) {
  switch (operation.code) {
    case Operation::as_signed: return value.as_signed(operation.operand);
    case Operation::as_unsigned: return value.wrapped(0, operation.operand);
    case Operation::shift_right:
      return {value.low >> operation.operand, value.high >> operation.operand, value.visits};
    default: return {0, value.high, static_cast<double>(value.high) + 1};
  }
}

inline Bounds apply(Operation::Code code, Bounds left, Bounds right) {
  const double visits = left.visits * right.visits;
  const auto over_corners = [&](auto combine) {
    const auto [low, high] = std::minmax({combine(left.low, right.low), combine(left.low, right.high),
                                          combine(left.high, right.low), combine(left.high, right.high)});
    return Bounds{low, high, visits};
  };
  if (code == Operation::add || code == Operation::multiply) {
    left = left.as_signed();
    right = right.as_signed();
  }
  using Integer = Bounds::Integer;
  switch (code) {
    case Operation::add: return {left.low + right.low, left.high + right.high, visits};
    case Operation::multiply: return over_corners([](Integer a, Integer b) { return a * b; });
    case Operation::minimum: return {std::min(left.low, right.low), std::min(left.high, right.high), visits};
    case Operation::maximum: return {std::max(left.low, right.low), std::max(left.high, right.high), visits};
    case Operation::divide: {
      if (right.low > 0) return over_corners([](Integer a, Integer b) { return a / b; });
      const Integer magnitude = std::max(-left.low, left.high);
      return {-magnitude, magnitude, visits};
    }
    case Operation::remainder: {
      const Integer most = std::max({-right.low, right.high, Integer{1}}) - 1;
      return {std::clamp<Integer>(left.low, -most, 0), std::clamp<Integer>(left.high, 0, most), visits};
    }
    case Operation::up_to: {
      const Integer high = std::max(left.low, right.high);
      return {left.low, high, static_cast<double>(high - left.low) + 1};
    }
    default: return {std::min(left.low, right.low), std::max(left.high, right.high), visits};
  }
}

inline bool uses_loaded(const Formula& formula) {
  return std::ranges::any_of(formula,
                             [](Operation operation) { return operation.code == Operation::loaded; });
}

/// For the items from `first` up to `end`. An empty formula is zero, and so is an element that `loaded`
/// lacks.
inline Bounds evaluate(const Formula& formula, const std::vector<std::uint64_t>& words, std::uint64_t first,
                       std::uint64_t end, std::span<const Bounds> loaded = {}) {
  if (formula.empty()) return {};
  std::vector<Bounds> stack;
  stack.reserve(formula.size());
  for (const Operation operation : formula) {
    if (operation.code == Operation::constant) {
      stack.push_back({operation.operand, operation.operand});
    } else if (operation.code == Operation::word) {
      stack.push_back({words[operation.operand], words[operation.operand]});
    } else if (operation.code == Operation::index) {
      stack.push_back({first, end - 1});
    } else if (operation.code == Operation::loaded) {
      stack.push_back(static_cast<std::size_t>(operation.operand) < loaded.size() ? loaded[operation.operand]
                                                                                  : Bounds());
    } else if (operation.code < Operation::add) {
      stack.back() = apply(operation, stack.back());
    } else {
      const Bounds right = stack.back();
      stack.pop_back();
      stack.back() = apply(operation.code, stack.back(), right);
    }
  }
  return stack.back().as_signed();
}

}  // namespace ferry::abi
