// What the runtime must do before it may run a kernel. A recipe names no address and no user's number, so it
// serves any process that has the same code.
//
// A kernel's arguments are 8-byte words:   context | a pointer for each column | a value for each step
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "format/bounds.hpp"
#include "format/device.hpp"
#include "format/hash.hpp"

namespace ferry::abi {

/// A function or variable of the host: an entry of a unit's table or, if `name` is set, a dynamic symbol.
struct SymbolId {
  Hash unit;
  std::uint32_t index = 0;
  std::string name;

  auto operator<=>(const SymbolId&) const = default;
  void serialize(auto& archive) { archive(unit, index, name); }
};

/// Which IR stood behind a name when the kernel was compiled. Another program may link differently.
struct Link {
  SymbolId use;
  std::optional<SymbolId> definition;

  auto operator<=>(const Link&) const = default;
  void serialize(auto& archive) { archive(use, definition); }
};

struct Term {
  std::uint32_t word = 0;
  std::uint8_t signed_bits = 64;  // the word is sign-extended from this many bits
  std::uint64_t factor = 1;

  auto operator<=>(const Term&) const = default;
  void serialize(auto& archive) { archive(word, signed_bits, factor); }
};

/// symbol + constant + the sum of the terms, modulo 2^64.
struct Expression {
  std::optional<SymbolId> symbol;
  std::uint64_t constant = 0;
  std::vector<Term> terms;

  auto operator<=>(const Expression&) const = default;
  void serialize(auto& archive) { archive(symbol, constant, terms); }

  std::uint64_t evaluate(const std::vector<std::uint64_t>& words, Address symbol_address) const {
    std::uint64_t sum = symbol_address + constant;
    for (const Term& term : terms) {
      const int unused = 64 - term.signed_bits;
      sum += term.factor * (static_cast<std::int64_t>(words[term.word] << unused) >> unused);
    }
    return sum;
  }
};

/// A load that the host makes once, in place of every item.
struct Step {
  Expression address;
  std::uint8_t size = 0;  // 0 if nothing needs the value
  bool frozen = true;     // the kernel is wrong if the loop writes there

  void serialize(auto& archive) { archive(address, size, frozen); }
};

/// The kernel applies only where (value & mask) == expected or, unless `equal`, where it is not.
struct Guard {
  Expression value;
  std::uint64_t mask = ~std::uint64_t{0};
  Expression expected;
  bool equal = true;

  auto operator<=>(const Guard&) const = default;
  void serialize(auto& archive) { archive(value, mask, expected, equal); }
};

/// Item i may touch `size` bytes at base + i * stride + spread.
struct Range {
  enum Use : std::uint8_t {
    likely,   // a hint: the kernel checks its accesses there
    read,     // unchecked
    written,  // unchecked
    atomic    // read by an unchecked atomic update, which has a written range too
  };

  Expression base;
  std::int64_t stride = 0;
  std::uint64_t size = 0;
  std::uint32_t alignment = 1;
  Use use = likely;
  Formula spread;
  bool always = false;  // an item that finishes has written these bytes

  auto operator<=>(const Range&) const = default;
  void serialize(auto& archive) { archive(base, stride, size, alignment, use, spread, always); }

  /// An address that the fields of one array share. A kernel may translate the range as it does this.
  Expression anchor() const { return {base.symbol, 0, base.terms}; }

  struct Reach {
    Interval bytes;
    double visits;   // at most, by one item
    bool is_sparse;  // the spread makes the bytes far more than the items can use
  };

  /// What the items from `first` up to `end` may touch, given the value of `base`. Nothing if they leave the
  /// address space.
  std::optional<Reach> reach(const std::vector<std::uint64_t>& words, Address start, std::uint64_t first,
                             std::uint64_t end, std::span<const Bounds> loaded = {}) const {
    using Integer = Bounds::Integer;
    const Bounds around = evaluate(spread, words, first, end, loaded);
    const Integer one_end = static_cast<std::int64_t>(start) + Integer{stride} * first;
    const Integer other_end = static_cast<std::int64_t>(start) + Integer{stride} * (end - 1);
    const Integer low = std::min(one_end, other_end) + around.low;
    const Integer high = std::max(one_end, other_end) + around.high + size;
    if (low < 0 || high > Integer{address_limit}) return std::nullopt;
    const Interval bytes{static_cast<Address>(low), static_cast<Address>(high)};
    const double used = static_cast<double>(end - first) * around.visits * static_cast<double>(size);
    return Reach{bytes, around.visits,
                 !spread.empty() && static_cast<double>(bytes.end - bytes.begin) > (1 << 20) + 32 * used};
  }
};

/// Whether that range meets no written one or, if it is written itself, none of another array.
inline bool is_apart(std::span<const Range> ranges, std::span<const Interval> extents, std::size_t number) {
  const Range& own = ranges[number];
  for (std::size_t k = 0; k < ranges.size(); ++k) {
    if (ranges[k].use == Range::written && extents[k].begin < extents[number].end &&
        extents[number].begin < extents[k].end &&
        (own.use != Range::written || own.base.symbol != ranges[k].base.symbol ||
         own.base.terms != ranges[k].base.terms)) {
      return false;
    }
  }
  return true;
}

/// Integers that the items load and make addresses of. Their least and greatest values bound other ranges.
struct IndexArray {
  Range range;
  std::uint64_t period = 0;  // bytes from one to the next
  bool is_signed = true;

  bool operator==(const IndexArray&) const = default;
  void serialize(auto& archive) { archive(range, period, is_signed); }
};

/// What a kernel assumes of the host's memory. Where that fails, another kernel runs the loop.
struct Premises {
  std::vector<IndexArray>
      index_arrays;                  // the items write to none, and the range of each uses only earlier ones
  std::vector<std::uint32_t> apart;  // `is_apart` holds of the ranges with these numbers

  bool empty() const { return index_arrays.empty() && apart.empty(); }
  void serialize(auto& archive) { archive(index_arrays, apart); }
};

/// One entry of the kernel's table of addresses: a host symbol, or else an offset into the image.
struct Place {
  std::optional<SymbolId> symbol;
  std::uint64_t offset = 0;

  void serialize(auto& archive) { archive(symbol, offset); }
};

/// The kernel's constants that the host has no copy of. The runtime gives them host memory, so that a pointer
/// to one is like any other.
struct Image {
  struct Relocation {
    std::uint64_t offset;  // the word here is increased by the address of the place
    std::uint32_t place;

    void serialize(auto& archive) { archive(offset, place); }
  };

  std::string bytes;
  std::vector<Relocation> relocations;

  void serialize(auto& archive) { archive(bytes, relocations); }
};

struct Recipe {
  std::vector<Link> links;
  std::vector<Step> steps;
  std::vector<Guard> guards;
  std::vector<Range> ranges;
  std::vector<Place> places;
  Image image;
  std::uint64_t most_items = ~std::uint64_t{0};

  void serialize(auto& archive) { archive(links, steps, guards, ranges, places, image, most_items); }
};

/// The argument words that decide where the kernel's accesses go.
inline std::vector<std::uint32_t> words_of_ranges(const Recipe& recipe, const Premises& premises) {
  std::vector<std::uint32_t> words;
  const auto add = [&](const Range& range) {
    for (const Term& term : range.base.terms) words.push_back(term.word);
    for (const Operation operation : range.spread) {
      if (operation.code == Operation::word) words.push_back(operation.operand);
    }
  };
  std::ranges::for_each(recipe.ranges, add);
  for (const IndexArray& array : premises.index_arrays) add(array.range);
  std::ranges::sort(words);
  words.erase(std::unique(words.begin(), words.end()), words.end());
  return words;
}

inline constexpr std::uint32_t context_word = 0;
inline constexpr std::uint32_t first_column_word = 1;
inline constexpr std::uint32_t max_columns = 256;
inline constexpr std::uint32_t max_words = 500;  // the parameters of a GPU kernel have 4 KB

/// The names that a kernel exports.
inline constexpr const char* kernel_name = "ferry_kernel";
inline constexpr const char* places_name = "ferry_places";
inline constexpr const char* launch_block_name = "ferry_launch_block";

}  // namespace ferry::abi
